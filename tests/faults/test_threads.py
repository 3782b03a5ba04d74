"""The default number of threads is what the process may use."""

import json
import os

import pytest

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one processor")


def threads(sandbox, *prefix):
    (sandbox.path / "p.aj").write_text("out y; y = 1")
    command = [*prefix, os.environ["ARRAYJIT_BINARY"], "bench", "p.aj", "--json", "--backend", "tcc"]
    return json.loads(sandbox.finish(sandbox.spawn(command)).stdout)["threads"]


def test_affinity(sandbox):
    assert threads(sandbox, "taskset", "--cpu-list", min(os.sched_getaffinity(0))) == 1


def test_a_cgroup_quota(sandbox):
    groups = sandbox.mount("/sys/fs/cgroup")
    assert threads(sandbox) == len(os.sched_getaffinity(0))
    (groups / "cpu").mkdir()  # For version 1 of cgroups, since it is the machine that says which are in use.
    (groups / "cpu" / "cpu.cfs_quota_us").write_text("50000")
    (groups / "cpu" / "cpu.cfs_period_us").write_text("100000")
    (groups / "cpu.max").write_text("50000 100000")
    assert threads(sandbox) == 1


def test_the_pool_is_not_pinned_by_the_thread_that_first_needs_it(sandbox):
    script = """
        import os, threading, arrayjit
        function = arrayjit.jit("out y; y = sum[i < 10000000](i % 3)", backend="tcc")
        def call_pinned():
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
            function()
        caller = threading.Thread(target=call_pinned)
        caller.start()
        caller.join()
        function()
        tasks = os.listdir("/proc/self/task")
        workers = [int(task) for task in tasks if open(f"/proc/self/task/{task}/comm").read().strip() == "arrayjit"]
        print(len(workers) > 0, all(os.sched_getaffinity(worker) == os.sched_getaffinity(0) for worker in workers))
    """
    assert sandbox.python(script).stdout == "True True\n"

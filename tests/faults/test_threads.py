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

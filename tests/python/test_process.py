"""Import, exit, forks and the GIL, each in an interpreter of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, sys, threading, time
import numpy as np
import arrayjit
DOUBLE = "in x; out y; y[i] = 2 * x[i]"
"""


def run(script, *arguments, **environment):
    """Returns what it printed. It must end well, and say nothing on standard error."""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(script), *arguments]
    ended = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=100)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout


def test_import_loads_no_plugin():
    script = """
        loaded = lambda: "/arrayjit/libarrayjit_" in open("/proc/self/maps").read()
        print(loaded())
        arrayjit.jit(DOUBLE)
        print(loaded())
    """
    assert run(script).split() == ["False", "True"]


@pytest.mark.parametrize("work", ["compile", "call", "einsum", "routine"])
def test_other_threads_run_meanwhile(work, tmp_path):
    script = """
        x = np.ones((200, 200))
        square = arrayjit.jit("in x; out y; y[i, j] = sum[k](x[i, k] * x[k, j])", backend="sync_tcc")
        bound, fresh = square.bind(x=x), arrayjit.jit(DOUBLE, backend="cc")
        work = {
            "compile": lambda: fresh.bind(x=[1]),
            "call": lambda: square(x=x),
            "einsum": lambda: arrayjit.einsum("ij,jk", x, x, backend="tcc"),
            "routine": lambda: bound.run("main"),
        }[sys.argv[1]]

        sys.setswitchinterval(1000)  # From here on, a thread loses the GIL only by letting go of it.
        go, seen = threading.Event(), []
        threading.Thread(target=lambda: seen.append(go.wait())).start()
        go.set()
        for _ in range(200):
            if not seen:
                work()
        print(seen)
    """
    assert run(script, work, ARRAYJIT_CACHE_DIR=str(tmp_path)) == "[True]\n"


def test_a_binding_refuses_a_second_thread():
    script = """
        bound = arrayjit.jit(DOUBLE, backend="sync_tcc").bind(x=np.ones(1_000_000))
        refusals = set()
        def until_refused():
            while not refusals:
                try:
                    bound.run("main")
                except arrayjit.Error as error:
                    refusals.add(str(error))
        other = threading.Thread(target=until_refused)
        other.start()
        until_refused()
        other.join()
        print(*refusals, bound.results().sum())
    """
    assert run(script) == "another thread is using this binding 2000000.0\n"


@pytest.mark.parametrize("backend", ["cc", "multicore_tcc", "tiered"])
def test_exit_with_daemon_threads_and_routines_at_work(backend):
    script = """
        double = arrayjit.jit(DOUBLE, backend=sys.argv[1])
        def forever(size):
            while True:
                try:
                    double(x=np.ones(size))
                    started.release()
                except arrayjit.Error:
                    pass  # The library may learn of the exit first.
        started = threading.Semaphore(0)
        for size in (4, 4, 1_000_000):
            threading.Thread(target=forever, args=[size], daemon=True).start()
        for _ in range(20):
            started.acquire()
        bound = double.bind(x=np.ones(1_000_000))
        for _ in range(10):
            bound.run("main")
        print("done")
    """
    assert run(script, backend) == "done\n"


def test_exit_while_a_daemon_thread_converts_an_argument():
    script = """
        class Slow:
            def __array__(self, *_, **__):
                entered.set()
                while True:
                    time.sleep(0.001)
        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)  # The interpreter is exiting by now, and the thread asks for the GIL.
        entered, sys.lingering = threading.Event(), Lingering()
        threading.Thread(target=arrayjit.jit(DOUBLE, backend="tcc"), kwargs={"x": Slow()}, daemon=True).start()
        entered.wait()
    """
    assert run(script) == ""


@pytest.mark.parametrize("backend", ["cc", "multicore_tcc"])
def test_the_child_of_a_fork_computes_and_exits(backend):
    script = """
        double, x = arrayjit.jit(DOUBLE, backend=sys.argv[1], threads=2), np.ones(1_000_000)
        totals = lambda x: print(double(x=x).sum(), arrayjit.einsum("i,i", x, x, backend=sys.argv[1]), flush=True)
        bound = double.bind(x=x)
        bound.run("main")
        totals(x)
        if os.fork() == 0:
            totals(x)
            totals(x[:3])
            sys.exit()
        print(os.wait()[1], bound.results().sum())
    """
    assert run(script, backend).splitlines() == ["2000000.0 1000000.0"] * 2 + ["6.0 3.0", "0 2000000.0"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_function_goes_to_another_process(method):
    script = """
        import multiprocessing
        pair = arrayjit.jit("in x; out a, b; a = x + 1; b = x + 2", backend="tcc")
        with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
            print(pool.apply(pair, kwds={"x": 1}).b)
    """
    assert run(script, method) == "3\n"


@pytest.mark.parametrize("backend", ["cc", "multicore_tcc", "tiered"])
def test_a_pool_that_is_forked_during_a_long_kernel_answers(backend):
    script = """
        import multiprocessing
        source = "in x; inout y; y[i] += sum[j](exp(-(x[i] - x[j]) ** 2))"
        pairs, x, y = arrayjit.jit(source, backend=sys.argv[1], threads=2), np.zeros(400_000), np.zeros(400_000)
        def in_child(size):
            return pairs(x=np.zeros(size), y=np.zeros(size)).sum()
        threading.Thread(target=lambda: pairs(x=x, y=y), daemon=True).start()
        while not y[0]:
            time.sleep(0.001)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(*pool.map(in_child, [3, 2000]), y[-1], flush=True)
        os._exit(0)  # An ordinary exit would wait for a worker's kernel.
    """
    assert run(script, backend) == "9.0 4000000.0 0.0\n"


def test_the_package_runs_the_command():
    command = [sys.executable, "-m", "arrayjit"]
    assert "tcc" in subprocess.check_output([*command, "backends"], text=True)
    assert subprocess.run([*command, "--no-such-flag"], capture_output=True).returncode == 2

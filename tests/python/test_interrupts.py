"""Signals during long work. PAIRS would take many minutes, and each test sees that it was left unfinished."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import arrayjit

PAIRS = "in x: f64[N]; inout y: f64[N]; in reach: i64; y[i] += sum[j](exp(-(x[i] - x[j]) ** 2 * reach))"
ENDLESS = 400_000
BACKENDS = ["sync_tcc", "native_cc", "multicore_tcc", "pipes_tcc"]


@contextlib.contextmanager
def handling(number, handler):
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def interrupt(work, y, raised=KeyboardInterrupt, handler=signal.default_int_handler):
    """Sends SIGINT once `work` has begun to write `y`, which it must then leave unfinished and alone."""

    def send():
        while not y.any():
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=send, daemon=True).start()
    with handling(signal.SIGINT, handler), pytest.raises(raised):
        work()
    when_raised = y.copy()
    time.sleep(0.05)
    assert np.array_equal(y, when_raised)
    assert not y.all()


def check_a_call_stops(pairs, size=ENDLESS, **how):
    y = np.zeros(size)
    interrupt(lambda: pairs(x=np.zeros(size), y=y, reach=1), y, **how)
    assert pairs(x=np.zeros(3), y=np.zeros(3), reach=1).tolist() == [3, 3, 3]


@pytest.mark.parametrize(("backend", "threads"), [*zip(BACKENDS, [1, 2, 2, 1], strict=True), ("tiered", 2)])
def test_ctrl_c_stops_a_call(backend, threads):
    check_a_call_stops(arrayjit.jit(PAIRS, backend=backend, threads=threads))


@pytest.mark.parametrize("backend", [None, "multicore_tcc"])
@pytest.mark.parametrize(
    "loop",
    [
        "while y[1] == 0 { y[0] = y[0] / 2 + 1 }",
        "for t < 2 ** 60 { y[t % 2] = y[0] / 2 + 1 }",
        "for t < 2 ** 60 { y[i < N - 1] = y[i] / 2 + 1 }",
        "y[0] = 1; y[1] = sum[j < 2 ** 60 * i64(y[0])](sin(f64(j)))",
        "while true { y[i < N - 1] = y[i + 1] / 2 + 1 }",
    ],
)
def test_ctrl_c_ends_a_loop(backend, loop):
    y = np.zeros(100_000)
    interrupt(lambda: arrayjit.jit(f"inout y: f64[N]; {loop}", backend=backend)(y=y), y)


def test_ctrl_c_stops_a_plugin_that_was_built_for_abi_1_0(tmp_path):
    frozen = Path(__file__).parents[1] / "abi" / "v1"
    build = ["cc", "-O1", "-shared", "-fPIC", "-I", frozen, frozen / "interpreter.c", "-lm", "-o", tmp_path / "old.so"]
    subprocess.run(build, check=True)
    (tmp_path / "config.yaml").write_text("plugins: [{name: old, path: old.so}]")
    pairs = arrayjit.jit(PAIRS.replace("f64", "f32"), backend="old", config=tmp_path / "config.yaml")
    y = np.zeros(100_000, "f4")
    interrupt(lambda: pairs(x=np.zeros_like(y), y=y, reach=1), y)
    assert pairs(x=np.zeros(3, "f4"), y=np.zeros(3, "f4"), reach=1).tolist() == [3, 3, 3]


@pytest.mark.parametrize("backend", ["native_tcc", "multicore_tcc"])
def test_ctrl_c_stops_einsum(backend):
    x, y = np.ones((3000, 3000), "f4"), np.zeros((3000, 3000), "f4")
    interrupt(lambda: arrayjit.einsum("ij,jk", x, x, out=y, backend=backend), y)
    assert arrayjit.einsum("i,i", x[0], x[0], backend=backend) == 3000


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("then", ["wait", "results", "run"])
def test_ctrl_c_stops_a_binding_and_drops_its_queue(backend, then):
    source = """
        in x: f64[N]; inout y: f64[N]; inout count: i64[1]
        routine pairs { y[i] += sum[j](exp(-(x[i] - x[j]) ** 2)) }
        routine tally { count[i] += 1 }
    """
    y, count = np.zeros(ENDLESS), np.zeros(1, "i8")
    bound = arrayjit.jit(source, backend=backend).bind(x=np.zeros(ENDLESS), y=y, count=count)

    def work():
        bound.run("pairs")
        bound.run("tally")
        while then == "run":  # Until the queue is full.
            bound.run("tally")
        getattr(bound, then)()

    def once_it_waits(*_):
        with pytest.raises(arrayjit.Error) as refusal:
            bound.run("no_such_routine")
        if "using this binding" in str(refusal.value):
            raise KeyboardInterrupt
        # It came between two calls, where an exception would be no concern of the binding's.
        threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()

    interrupt(work, y, handler=once_it_waits)
    bound.run("tally")
    assert bound.results().count.tolist() == [1]


def test_ctrl_c_stops_the_wait_for_a_dropped_binding():
    y = np.zeros(ENDLESS)
    bindings = [arrayjit.jit(PAIRS, backend="multicore_tcc").bind(x=np.zeros(ENDLESS), y=y, reach=1)]

    def work():
        bindings[0].run("main")
        bindings.clear()
        while True:  # The exception comes after the drop.
            time.sleep(0.001)

    def once_it_is_dropped(*_):
        if not bindings:
            raise KeyboardInterrupt
        threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()

    interrupt(work, y, handler=once_it_is_dropped)


def test_an_exit_by_ctrl_c_does_not_wait_for_a_running_binding():
    script = f"""
import arrayjit, numpy as np
bound = arrayjit.jit({PAIRS!r}, backend="multicore_tcc").bind(x=np.zeros({ENDLESS}), y=np.zeros({ENDLESS}), reach=1)
bound.run("main")
raise KeyboardInterrupt
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=False)
    assert ended.returncode == -signal.SIGINT
    assert ended.stderr.endswith("KeyboardInterrupt\n")


def test_what_a_handler_raises_is_what_the_call_does():
    def give_up(*_):
        raise TimeoutError

    check_a_call_stops(arrayjit.jit(PAIRS, backend="tcc"), raised=TimeoutError, handler=give_up)


@pytest.mark.parametrize("backend", ["native_tcc", "multicore_tcc"])
def test_a_handler_that_returns_may_compute_and_lets_the_call_finish(backend):
    pairs, meanwhile = arrayjit.jit(PAIRS, backend=backend, threads=2), []

    def look(*_):
        if y.any() and not y.all():
            meanwhile.append(pairs(x=np.zeros(300), y=np.zeros(300), reach=1).sum())
        if is_calling:
            signal.setitimer(signal.ITIMER_REAL, 0.01)

    size, is_calling = 2000, True
    with handling(signal.SIGALRM, look):
        while not meanwhile:
            y = np.zeros(size := size * 3 // 2)
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            assert (pairs(x=np.zeros(size), y=y, reach=1) == size).all()
        is_calling = False
        signal.setitimer(signal.ITIMER_REAL, 0)
    assert set(meanwhile) == {90_000}


@pytest.mark.parametrize("backend", ["native_tcc", "multicore_tcc"])
def test_a_handler_is_refused_an_array_that_the_interrupted_routine_is_writing(backend):
    y = np.zeros(ENDLESS)
    bound = arrayjit.jit(PAIRS, backend="native_tcc").bind(x=np.zeros(ENDLESS), y=y, reach=1)
    first = arrayjit.jit("in y; out z; z = y[0]", backend=backend)

    def read(*_):
        reader = first.bind(y=y)
        reader.run("main")
        reader.wait()

    interrupt(lambda: bound.run("main"), y, raised=arrayjit.Error, handler=read)

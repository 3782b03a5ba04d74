"""The command ends with status 0, 1 or 2, unless it is sent a signal, and then it ends at once."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

ENDLESS = "in x; out y; y = sum[i, j < 1000000000000](sin(x[i] * j))"

handles_crashes = pytest.mark.no_asan("the command leaves crashes to the sanitizer")


def start_endless(sandbox, backend):
    """Returns once the kernel has been given its turn, with a mapped input."""
    (sandbox.path / "p.aj").write_text(ENDLESS)
    np.save(sandbox.path / "x.npy", np.ones(1 << 18))
    sandbox.configure("log_level: debug")
    process = sandbox.start("run", "p.aj", "x=x.npy", "--backend", backend, "-o", "y.npy", "--trace", "t.json")
    assert any("run main" in line for line in process.stderr)
    return process


@pytest.mark.parametrize("backend", ["sync_tcc", "multicore_tcc", "pipes_tcc", "native_cc"])
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_long_kernel_and_changes_no_file(sandbox, backend, sent):
    for name in ("y.npy", "t.json"):
        (sandbox.path / name).write_text("old")
    process = start_endless(sandbox, backend)
    process.send_signal(sent)
    assert sandbox.finish(process).returncode == -sent
    assert {file.name for file in sandbox.path.iterdir()} == {"home", "tmp", "p.aj", "x.npy", "y.npy", "t.json"}
    assert (sandbox.path / "y.npy").read_text() == (sandbox.path / "t.json").read_text() == "old"
    assert not list(sandbox.tmp.iterdir())


@handles_crashes
@pytest.mark.parametrize("backend", ["sync_tcc", "multicore_tcc"])
def test_an_input_that_is_cut_short_while_in_use(sandbox, backend):
    process = start_endless(sandbox, backend)
    os.truncate(sandbox.path / "x.npy", 0)
    ended = sandbox.finish(process)
    assert ended.returncode == 1 and "cut short" in ended.stderr


@pytest.mark.parametrize("in_place", [True, False])
def test_a_mapped_input_that_another_program_writes(sandbox, in_place):
    (sandbox.path / "p.aj").write_text("in x; in z: f64; out y; y = x[0] + z")
    np.save(sandbox.path / "x.npy", np.ones(1 << 18))
    os.utime(sandbox.path / "x.npy", (0, 0))
    os.mkfifo(sandbox.path / "z.csv")
    process = sandbox.start("run", "p.aj", "x=x.npy", "z=z.csv", "--backend", "tcc")
    with (sandbox.path / "z.csv").open("w") as pipe:  # Opens once the command has mapped x.
        if not in_place:
            (sandbox.path / "x.npy").unlink()
        np.save(sandbox.path / "x.npy", np.zeros(1 << 18))
        pipe.write("2")
    ended = sandbox.finish(process)
    if in_place:
        assert (ended.returncode, ended.stdout) == (1, "") and "x.npy: it changed during the run" in ended.stderr
    else:
        assert (ended.returncode, ended.stdout) == (0, "y: f64 = 3\n")


def test_falling_back_for_want_of_a_compiler_is_said_once(sandbox):
    sandbox.configure("plugins: [{name: x86, enabled: false}]")
    script = """
        import arrayjit
        for number in range(3):
            print(arrayjit.jit(f"out y; y = {number}", threads=number + 1).backend)
    """
    ended = sandbox.python(script, env={"PATH": "/nonexistent"})
    assert ended.stdout.split() == ["native_tcc"] * 3
    (warning,) = ended.stderr.splitlines()
    assert "using 'tcc'" in warning and "compiler" in warning and "ARRAYJIT_BACKEND=tcc" in warning
    assert sandbox.python(script, env={"PATH": "/nonexistent", "ARRAYJIT_BACKEND": "tcc"}).stderr == ""


@handles_crashes
def test_a_plugin_that_crashes_as_it_starts_is_named(sandbox):
    (sandbox.path / "broken.c").write_text("void* arrayjit_plugin(void) { return *(void* volatile*)8; }")
    subprocess.run(["cc", "-shared", "-fPIC", "broken.c", "-o", "libbroken.so"], cwd=sandbox.path, check=True)
    sandbox.configure(f"plugins: [{{name: broken, path: '{sandbox.path}/libbroken.so'}}]")
    ended = sandbox.run("backends")
    assert ended.returncode == 1
    assert "libbroken.so" in ended.stderr.splitlines()[1]


@pytest.mark.parametrize("command", ["run p.aj", "explain p.aj", "bench p.aj", "backends", "cache", "--help"])
def test_output_that_cannot_be_written(sandbox, command):
    (sandbox.path / "p.aj").write_text("out y; y = 1")
    environment = {"ARRAYJIT_BACKEND": "tcc"}
    reading, writing = os.pipe()
    os.close(reading)
    ended = sandbox.run(*command.split(), stdout=writing, env=environment)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (1, "")
    with Path("/dev/full").open("w") as full:
        ended = sandbox.run(*command.split(), stdout=full, env=environment)
    assert ended.returncode == 1 and "No space left" in ended.stderr


@pytest.mark.parametrize(
    "command", ["compile --arch", "run --backend", "run --config", "run --trace", "run -i", "run --routine"]
)
def test_an_empty_word_is_wrong_usage(sandbox, command):
    (sandbox.path / "p.aj").write_text("out y; y = 1")
    name, flag = command.split()
    ended = sandbox.run(name, "p.aj", flag, "")
    assert ended.returncode == 2 and f"{flag}: expected a value, but it is empty" in ended.stderr


def test_a_run_that_fails_has_a_trace_unless_it_never_began(sandbox):
    (sandbox.path / "p.aj").write_text("in at: i32; out y; t[i < 3] = i; y = t[at]")
    trace = sandbox.path / "t.json"
    assert sandbox.run("run", "p.aj", "at=absent.npy", "--backend", "tcc", "--trace", trace).returncode == 1
    assert not trace.exists()
    ended = sandbox.run("run", "p.aj", "at=3", "--backend", "tcc", "--trace", trace)
    assert ended.returncode == 1 and "out of range" in ended.stderr
    assert "kernel" in {event.get("cat") for event in json.loads(trace.read_text())["traceEvents"]}

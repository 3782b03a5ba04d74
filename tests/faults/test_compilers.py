"""The processes that a compile starts: they neither hang nor outlive it, whatever the application has done."""

import os
import signal
import sys

import pytest
from compiling import (
    BLOCK,
    TOOLS,
    answer,
    blocked_processes,
    build_library,
    caching_backends,
    check,
    check_nothing_is_left,
    command,
    compute,
    entries,
    eventually,
    has_ended,
    needs,
    source,
    wrap,
)


def start_after(sandbox, prelude, backend, **options):
    """Runs the command in a process that a line of Python has prepared."""
    script = f"import os, signal, sys; {prelude}; os.execv(sys.argv[1], sys.argv[1:])"
    return sandbox.spawn(
        [sys.executable, "-c", script, os.environ["ARRAYJIT_BINARY"], *command(sandbox, backend)], **options
    )


@caching_backends
@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
    ids=["Ctrl-C", "kill", "kill -9"],
)
def test_a_process_that_dies_while_compiling_leaves_nothing(sandbox, backend, send, number):
    wrap(sandbox, TOOLS[backend], f"trap '' INT TERM\n{BLOCK}")
    process = sandbox.start(*command(sandbox, backend), env={"BLOCK": "yes"})
    compiler = blocked_processes(sandbox)
    send(process.pid, number)
    assert sandbox.finish(process).returncode == -number
    check_nothing_is_left(sandbox, compiler)


def test_an_application_that_handles_ctrl_c_gets_out_of_a_compile_and_can_go_on(sandbox):
    wrap(sandbox, "cc", BLOCK)
    script = f"""
import os, signal, arrayjit
signal.signal(signal.SIGINT, lambda *_: None)
function = arrayjit.jit({source(3)!r}, backend="cc")
try:
    function()
except arrayjit.Error as error:
    assert "cc was interrupted" in str(error)
    del os.environ["BLOCK"]
    print(function())
"""
    process = sandbox.spawn([sys.executable, "-B", "-c", script], env={"BLOCK": "yes"})
    compiler = blocked_processes(sandbox)
    os.killpg(process.pid, signal.SIGINT)
    check(sandbox.finish(process))
    check_nothing_is_left(sandbox, compiler)


def test_other_signals_that_the_application_handles_do_not_end_a_compile(sandbox):
    wrap(sandbox, "cc", "echo $$ > pids.new; mv pids.new pids; until [ -e sent ]; do sleep 0.01; done")
    numbers = [int(number) for number in (signal.SIGUSR1, signal.SIGHUP, signal.SIGTERM)]
    script = f"""
import signal, arrayjit
for number in {numbers}:
    signal.signal(number, lambda *_: None)
print(arrayjit.jit({source(3)!r}, backend="cc")())
"""
    process = sandbox.spawn([sys.executable, "-B", "-c", script])
    blocked_processes(sandbox)
    for number in numbers:
        os.killpg(process.pid, number)
    (sandbox.path / "sent").touch()
    check(sandbox.finish(process))


def test_ctrl_c_during_a_compile_is_pythons_keyboard_interrupt(sandbox):
    wrap(sandbox, "cc", BLOCK)
    script = f"""
import arrayjit
try:
    arrayjit.jit({source(3)!r}, backend="cc")()
except KeyboardInterrupt as interrupt:
    print("interrupted after", interrupt.__context__)
"""
    process = sandbox.spawn([sys.executable, "-B", "-c", script], env={"BLOCK": "yes"})
    blocked_processes(sandbox)
    os.killpg(process.pid, signal.SIGINT)
    assert sandbox.finish(process).stdout == "interrupted after None\n"


@caching_backends
@pytest.mark.parametrize("hang", [BLOCK, "yes"], ids=["silently", "printing"])
def test_a_compiler_that_hangs_is_stopped(sandbox, backend, hang):
    wrap(sandbox, TOOLS[backend], hang)
    sandbox.configure(f"plugins: [{{name: {backend}, options: {{timeout: 1}}}}]")
    result = sandbox.run(*command(sandbox, backend), env={"BLOCK": "yes"})
    assert result.returncode == 1
    assert f"{TOOLS[backend]} was stopped at its timeout of 1 s" in result.stderr
    assert len(result.stderr) < 5000
    check_nothing_is_left(sandbox, [pid for file in sandbox.path.glob("pids") for pid in file.read_text().split()])


def test_other_python_threads_run_while_a_dropped_function_waits_for_its_compiler(sandbox):
    wrap(sandbox, "cc", "until [ -e ran ]; do sleep 0.01; done")
    script = f"""
        import threading, arrayjit
        function = arrayjit.jit({source(3)!r}, backend="tiered")
        print(function())
        threading.Timer(0.2, open, ["ran", "w"]).start()
        del function
    """
    check(sandbox.python(script))


def test_a_server_that_a_wrapper_starts_does_not_hold_up_the_compile(sandbox):
    wrap(sandbox, "cc", "sleep 600 &")
    compute(sandbox, "cc")


IGNORE_CHILDREN = "signal.signal(signal.SIGCHLD, signal.SIG_IGN)"


@pytest.mark.parametrize("compiler", [pytest.param(name, marks=needs(name)) for name in ("gcc", "clang")])
def test_the_application_ignores_its_children(sandbox, compiler):
    sandbox.configure(f"plugins: [{{name: cc, options: {{compiler: {compiler}}}}}]")
    check(sandbox.finish(start_after(sandbox, IGNORE_CHILDREN, "cc")))


REPORT_KILLS = r"""
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int kill(pid_t process, int signal) {
  fprintf(stderr, "kill %d\n", process);
  return syscall(SYS_kill, process, signal);
}
"""


@pytest.mark.no_asan("its library must be the first to be preloaded")
def test_no_signal_goes_to_the_number_of_a_child_that_is_long_gone(sandbox):
    """Ctrl-Z does not stop a compile, and by the time of `fg` some other process may have that number."""
    reporter = build_library(sandbox, REPORT_KILLS)
    wrap(sandbox, "cc", "echo $$ > pids.new; mv pids.new pids; until [ -e stopped ]; do sleep 0.1; done")
    process = start_after(sandbox, IGNORE_CHILDREN, "cc", env={"LD_PRELOAD": reporter})
    (child,) = blocked_processes(sandbox)
    process.send_signal(signal.SIGSTOP)
    (sandbox.path / "stopped").touch()
    eventually(lambda: has_ended(child))
    process.send_signal(signal.SIGCONT)
    kills = check(sandbox.finish(process)).stderr.splitlines()
    assert kills and f"kill {child}" not in kills


def test_the_half_written_output_of_a_killed_compiler_is_not_used(sandbox):
    """Even where waitpid gives no status."""
    wrap(sandbox, "cc", 'cc "$@"; truncate -s 5000 "$TMPDIR/kernels.so"; echo last words; kill -9 $$')
    result = sandbox.finish(start_after(sandbox, IGNORE_CHILDREN, "cc"))
    assert result.returncode == 1
    assert "was ended by signal 9\nlast words" in result.stderr
    assert entries(sandbox.cache) == []


@caching_backends
def test_the_application_has_closed_its_standard_streams(sandbox, backend):
    script = f"""
        import os, arrayjit
        os.closerange(0, 3)
        os._exit(0 if arrayjit.jit({source(3)!r}, backend={backend!r})() == {answer(3)} else 1)
    """
    assert sandbox.python(script).returncode == 0
    assert len(entries(sandbox.cache)) == 1


@caching_backends
def test_a_compiler_inherits_none_of_the_applications_descriptors(sandbox, backend):
    wrap(sandbox, TOOLS[backend], "ls -l /proc/$$/fd/ > descriptors")
    with (sandbox.path / "a lock").open("w") as lock, (sandbox.path / "the input").open("w+") as stdin:
        compute(sandbox, backend, pass_fds=[lock.fileno()], stdin=stdin)
    descriptors = (sandbox.path / "descriptors").read_text()
    assert "0 -> /dev/null" in descriptors
    assert "a lock" not in descriptors
    assert "the input" not in descriptors


LARGE = "in x: f32[100]\n" + "".join(
    f"out y{k}\ny{k}[i < {k + 50}] = tan(x[i] + {k}) + erf(x[i]) ** x[i]\n" for k in range(6)
)


@pytest.mark.parametrize(
    ("prefix", "flags", "runs"),
    [
        ([], ["--threads", "2"], 3),
        ([], ["--threads", "1"], 1),
        (["taskset", "-c", min(os.sched_getaffinity(0))], [], 1),
    ],
    ids=["two threads", "one thread", "affinity"],
)
def test_a_large_module_is_shared_among_as_many_compilers_as_there_are_threads(sandbox, prefix, flags, runs):
    # A compiler of a part waits until there is another, so the two must run at once.
    meet = 'case "$*" in *" -c "*) until [ "$(wc -l < calls)" -gt 1 ]; do sleep 0.01; done;; esac'
    wrap(sandbox, "cc", f"echo >> calls; {meet}")
    (sandbox.path / "large.aj").write_text(LARGE)
    compiling = [*prefix, os.environ["ARRAYJIT_BINARY"], "compile", "large.aj", "--backend", "cc", *flags]
    result = sandbox.finish(sandbox.spawn(compiling))
    assert result.returncode == 0, result.stderr
    assert len((sandbox.path / "calls").read_text()) == runs


def test_the_timeout_of_each_compiler_counts_from_its_own_start(sandbox):
    """The second part is late, but would end within the timeout if that counted from the end of the first."""
    wrap(sandbox, "cc", 'case "$*" in *"-c "*kernels0.c*) sleep 2; exit;; *"-c "*) sleep 4; exit;; esac')
    sandbox.configure("plugins: [{name: cc, options: {timeout: 3}}]")
    (sandbox.path / "large.aj").write_text(LARGE)
    assert "was stopped at its timeout" in sandbox.run("compile", "large.aj", "--backend", "cc", "--threads", 2).stderr


def test_a_compile_leaves_the_thread_pool_to_the_kernels(sandbox):
    wrap(sandbox, "cc", BLOCK)
    (sandbox.path / "large.aj").write_text(LARGE)
    process = sandbox.start("compile", "large.aj", "--backend", "cc", "--threads", "2", env={"BLOCK": "yes"})
    blocked_processes(sandbox)
    assert len(os.listdir(f"/proc/{process.pid}/task")) == 1

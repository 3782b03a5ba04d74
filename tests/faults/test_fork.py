"""The child of a fork computes or is promptly refused, and exits in the ordinary way."""

import os

import pytest

FORK_PATIENCE_SECONDS = 3

PRELUDE = """
import os, sys, time
import numpy as np
import arrayjit
double = arrayjit.jit("in x; out y; y[i] = 2 * x[i]", backend=sys.argv[1], threads=3)
def show(call):
    try:
        print(call().sum(), flush=True)
    except arrayjit.Error as error:
        print(error, flush=True)
"""


@pytest.mark.parametrize("scheduler", ["sync", "native", "multicore", "pipes"])
def test_after_the_pool_and_streams_were_used(sandbox, scheduler):
    script = """
x = np.ones(1_000_000)
bound = double.bind(x=x)
def rerun():
    bound.run("main")
    return bound.results()
show(rerun)
bound.run("main")
if os.fork() == 0:
    show(rerun)
    show(lambda: double(x=x))
    show(lambda: double(x=x[:3]))
    sys.exit()
print(os.wait()[1])
show(rerun)
"""
    ended = sandbox.python(PRELUDE + script, f"{scheduler}_tcc")
    assert ended.returncode == 0, ended.stderr
    before, inherited, *rest = ended.stdout.splitlines()
    assert [before, *rest] == ["2000000.0", "2000000.0", "6.0", "0", "2000000.0"]
    assert ("made before a fork" if scheduler in ("multicore", "pipes") else "2000000.0") in inherited


@pytest.mark.parametrize("compile_ends", ["soon", "after the child"])
def test_while_the_good_tier_is_compiling(sandbox, compile_ends):
    os.mkfifo(sandbox.path / "gate")
    compiler = sandbox.path / "gated-cc"
    # The first compile of a kernel waits at the gate, until the other side of that is closed.
    compiler.write_text(
        f"""#!/bin/sh
        case "$*" in *.c*) if [ -p '{sandbox.path}/gate' ]; then cat '{sandbox.path}/gate'; fi;; esac
        exec cc "$@"
        """
    )
    compiler.chmod(0o700)
    sandbox.configure(f"plugins: [{{name: cc, options: {{compiler: '{compiler}'}}}}]")
    script = """
show(lambda: double(x=np.ones(3)))
gate = open("gate", "w")
os.unlink("gate")
if sys.argv[2] == "soon":
    gate.close()
start = time.monotonic()
if os.fork() == 0:
    show(lambda: double(x=np.ones(3)))
    show(lambda: double(x=np.ones(4)))
    sys.exit()
waited = time.monotonic() - start
print(os.wait()[1])
print(waited)
gate.close()
show(lambda: double(x=np.ones(4)))
"""
    ended = sandbox.python(PRELUDE + script, "tiered", compile_ends)
    assert ended.returncode == 0, ended.stderr
    before, *child, status, waited, after = ended.stdout.splitlines()
    assert [before, status, after] == ["6.0", "0", "8.0"]
    if compile_ends == "soon" and child == ["6.0", "8.0"]:
        return
    # On a busy machine even a short compile can outlast the fork's patience, but the fork must have used that up.
    assert ["a long compile in the background" in line for line in child] == [True, True]
    assert float(waited) >= FORK_PATIENCE_SECONDS

"""The child of a fork computes or is promptly refused, and exits in the ordinary way."""

import os

import pytest

PRELUDE = """
import os, sys, threading, warnings
import numpy as np
import arrayjit
warnings.filterwarnings("ignore", "This process .* is multi-threaded")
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
if (child := os.fork()) == 0:
    show(rerun)
    show(lambda: double(x=x))
    show(lambda: double(x=x[:3]))
    sys.exit()
print(os.waitpid(child, 0)[1])
show(rerun)
"""
    ended = sandbox.python(PRELUDE + script, f"{scheduler}_tcc")
    assert ended.returncode == 0, ended.stderr
    before, inherited, *rest = ended.stdout.splitlines()
    assert [before, *rest] == ["2000000.0", "2000000.0", "6.0", "0", "2000000.0"]
    assert ("made before a fork" if scheduler in ("multicore", "pipes") else "2000000.0") in inherited


def gate_the_compiler(sandbox):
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


def test_during_another_threads_compile(sandbox):
    gate_the_compiler(sandbox)
    script = """
caller = threading.Thread(target=show, args=[lambda: double(x=np.ones(3))])
caller.start()
gate = open("gate", "w")
os.unlink("gate")
if (child := os.fork()) == 0:
    show(lambda: double(x=np.ones(3)))
    show(lambda: double(x=np.ones(4)))
    sys.exit()
print(os.waitpid(child, 0)[1], flush=True)
gate.close()
caller.join()
"""
    ended = sandbox.python(PRELUDE + script, "cc")
    assert (ended.stdout.split(), ended.stderr) == (["6.0", "8.0", "0", "6.0"], "")


@pytest.mark.parametrize("compile_ends", ["soon", "after the child"])
def test_while_the_good_tier_is_compiling(sandbox, compile_ends):
    gate_the_compiler(sandbox)
    script = """
show(lambda: double(x=np.ones(3)))
gate = open("gate", "w")
os.unlink("gate")
if sys.argv[2] == "soon":
    gate.close()
if (child := os.fork()) == 0:
    show(lambda: double(x=np.ones(3)))
    show(lambda: double(x=np.ones(4)))
    sys.exit()
print(os.waitpid(child, 0)[1])
gate.close()
show(lambda: double(x=np.ones(4)))
"""
    ended = sandbox.python(PRELUDE + script, "tiered", compile_ends)
    assert (ended.stdout.split(), ended.stderr) == (["6.0", "6.0", "8.0", "0", "8.0"], "")


def test_the_child_compiles_the_good_tier_that_stayed_with_its_parent(sandbox):
    gate_the_compiler(sandbox)
    script = """
cached = lambda: len(glob.glob(os.environ["ARRAYJIT_CACHE_DIR"] + "/*.kernel"))
double(x=np.ones(3))
gate = open("gate", "w")
os.unlink("gate")
before = cached()
if (child := os.fork()) == 0:
    double(x=np.ones(3))
    del double  # Waits for its compile.
    sys.exit()
print(os.waitpid(child, 0)[1], cached() - before)
gate.close()
"""
    cache = {"ARRAYJIT_CACHE_DIR": str(sandbox.path / "kernels")}
    ended = sandbox.python("import glob" + PRELUDE + script, "tiered", env=cache)
    assert (ended.stdout, ended.stderr) == ("0 1\n", "")

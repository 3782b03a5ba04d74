"""What the tests of the cache, of compilers and of their surroundings share: programs, backends and stand-in tools."""

import os
import shlex
import shutil
import time
from pathlib import Path

import pytest
from conftest import HANG_SECONDS

PREFIX = Path(os.environ["ARRAYJIT_BINARY"]).parents[1]

# The first program that each backend starts in a compile.
TOOLS = {"cc": "cc", "gccjit": "as"}


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def is_built(plugin):
    return pytest.mark.skipif(not (PREFIX / f"lib/arrayjit/libarrayjit_{plugin}.so").exists(), reason="not built")


GCCJIT = pytest.param("gccjit", marks=is_built("gccjit"))
caching_backends = pytest.mark.parametrize("backend", ["cc", GCCJIT])
cpu_backends = pytest.mark.parametrize("backend", ["cc", GCCJIT, "tcc"])


def source(factor):
    """A program with code of its own for each factor, whose floats fill the widest vectors."""
    return f"tmp t: f32[999]; out y\nt[i] = i\ny = i64(sum[i](t[i] * {factor} + 1))\n"


def answer(factor):
    return sum(i * factor + 1 for i in range(999))


def command(sandbox, backend, factor=3):
    """The arguments of a run whose result `check` knows."""
    file = sandbox.path / f"times {factor}.aj"
    if not file.exists():
        file.write_text(source(factor))
    return ["run", file, "--backend", backend]


def check(result, factor=3):
    assert (result.returncode, result.stdout.split()[-1:]) == (0, [str(answer(factor))]), result.stderr
    return result


def compute(sandbox, backend, factor=3, **options):
    return check(sandbox.run(*command(sandbox, backend, factor), **options), factor)


def entries(folder):
    return sorted(folder.glob("*.kernel*"))


def compilers_file(sandbox, compiler, name):
    """A library or an object where the compiler would find it."""
    found = Path(sandbox.finish(sandbox.spawn([compiler, f"-print-file-name={name}"])).stdout.strip())
    if not found.is_absolute():
        pytest.skip(f"{compiler} has no {name}")
    return found


def build_library(sandbox, code, *flags):
    """Compiles C into a shared library."""
    file, library = sandbox.path / "library.c", sandbox.path / "library.so"
    file.write_text(code)
    built = sandbox.finish(sandbox.spawn(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", file, *flags, "-o", library]))
    assert built.returncode == 0, built.stderr
    return library


def wrap(sandbox, tool, script):
    """Puts a wrapper first on the sandbox's PATH. It runs the script in the sandbox's folder, then the real tool."""
    wrapper = sandbox.path / "wrappers" / tool
    wrapper.parent.mkdir(exist_ok=True)
    real, folder = shlex.quote(shutil.which(tool)), shlex.quote(str(sandbox.path))
    wrapper.write_text(f'#!/bin/sh\ncd {folder}\nPATH={shlex.quote(os.environ["PATH"])}\n{script}\nexec {real} "$@"\n')
    wrapper.chmod(0o755)
    sandbox.env["PATH"] = f"{wrapper.parent}:{os.environ['PATH']}"
    return wrapper


# For `wrap`. With $BLOCK set, the tool hangs in a child of its own, as gcc would in cc1.
BLOCK = 'if [ "$BLOCK" ]; then sleep 600 & echo $$ $! > pids.new; mv pids.new pids; wait; fi'


def eventually(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def blocked_processes(sandbox):
    """Waits until the tool hangs, and gives its processes."""
    eventually((sandbox.path / "pids").exists)
    return (sandbox.path / "pids").read_text().split()


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def check_nothing_is_left(sandbox, processes):
    eventually(lambda: all(map(has_ended, processes)))
    eventually(lambda: not any(sandbox.tmp.iterdir()))

"""The x86 backend on machines that give it little: no tools, no disk, no executable memory, or an older processor."""

import os
import platform
import sys

import pytest
from compiling import answer, check, command, is_built, needs, source

pytestmark = [is_built("x86"), pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")]

# Runs a command under PR_SET_MDWE, as systemd's MemoryDenyWriteExecute does.
WITHOUT_EXECUTABLE_MEMORY = """
import ctypes, os, sys
if ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) != 0:
    sys.exit(77)
os.execv(sys.argv[1], sys.argv[1:])
"""


def by_default(sandbox):
    return [os.environ["ARRAYJIT_BINARY"], *command(sandbox, "x86")[:2]]


def skip_without_avx2(sandbox):
    if "lacks AVX2" in sandbox.run(*command(sandbox, "x86")).stderr:
        pytest.skip("needs AVX2")


def test_the_default_needs_no_tool_and_writes_no_file(sandbox):
    skip_without_avx2(sandbox)
    result = check(sandbox.finish(sandbox.spawn(by_default(sandbox), env={"PATH": ""})))
    assert result.stderr == ""
    assert [*sandbox.home.iterdir(), *sandbox.tmp.iterdir()] == []


def test_the_default_works_with_a_read_only_home(sandbox):
    skip_without_avx2(sandbox)
    sandbox.mount("home", "ro")
    sandbox.mount("tmp", "ro")
    result = check(sandbox.finish(sandbox.spawn(["env", "PATH=", *by_default(sandbox)])))
    assert result.stderr == ""


def test_no_process_is_started_and_no_memory_is_both_writable_and_executable(sandbox):
    skip_without_avx2(sandbox)
    result = sandbox.python(
        """
        import resource, sys, arrayjit
        function = arrayjit.jit(sys.argv[1], backend="x86")
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
        print(function(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before)
        print(sum(line.split()[1].startswith("rwx") for line in open("/proc/self/maps")))
        """,
        source(3),
    )
    assert result.stdout.split() == [str(answer(3)), "0", "0"], result.stderr


def test_without_executable_memory_it_says_so_and_the_next_default_is_used(sandbox):
    skip_without_avx2(sandbox)
    guard = [sys.executable, "-c", WITHOUT_EXECUTABLE_MEMORY]
    named = sandbox.finish(sandbox.spawn([*guard, os.environ["ARRAYJIT_BINARY"], *command(sandbox, "x86")]))
    if named.returncode == 77:
        pytest.skip("needs Linux 6.3")
    reason = "the system does not let this process make memory executable"
    assert named.returncode != 0
    assert reason in named.stderr
    fallen_back = check(sandbox.finish(sandbox.spawn([*guard, *by_default(sandbox)])))
    assert "using 'cc'" in fallen_back.stderr
    assert reason in fallen_back.stderr


@needs("qemu-x86_64")
@pytest.mark.no_asan("qemu runs out of memory over the shadow")
def test_an_emulated_processor_without_avx2_gets_the_next_default_and_one_with_it_does_not(sandbox):
    def emulated(model, arguments):
        return sandbox.finish(sandbox.spawn(["qemu-x86_64", "-cpu", model, *arguments]))

    named = [os.environ["ARRAYJIT_BINARY"], *command(sandbox, "x86")]
    check(emulated("Haswell", named))
    assert "the processor lacks AVX2" in emulated("Nehalem", named).stderr
    assert "may be much slower" not in check(emulated("Nehalem", by_default(sandbox))).stderr

"""When memory runs out, the refusal is one line, which names the array and its size."""

import resource
from pathlib import Path

import numpy as np
import pytest

MIB = 1 << 20
CAP = {resource.RLIMIT_AS: 512 * MIB}


def refusal(sandbox, program, *arguments, command="run", backend="tcc", **options):
    (sandbox.path / "p.aj").write_text(program)
    ended = sandbox.run(command, "p.aj", "--backend", backend, *arguments, **options)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert ended.stderr.count("\n") == 1 and len(ended.stderr) < 400, ended.stderr
    return ended.stderr


def sparse_npy(path, dtype, shape, **options):
    np.lib.format.open_memmap(path, "w+", dtype, shape, **options)


@pytest.mark.parametrize("backend", ["sync_tcc", "multicore_tcc"])
def test_an_output(sandbox, backend):
    message = refusal(sandbox, "out y: f32[N]; y[i] = i", f"N={256 * MIB}", backend=backend, limits=CAP)
    assert "1.0 GiB for 'y' (f32[268435456])" in message


def test_an_intermediate(sandbox):
    program = "tmp counts: i64[N]; out y; at[k < 9] = k * k; counts[i] = 0; counts[at[k]] += 1; y = max[i](counts[i])"
    assert "'counts' (i64[134217728])" in refusal(sandbox, program, f"N={128 * MIB}", limits=CAP)


def test_a_column_major_input_needs_no_copy(sandbox):
    sparse_npy(sandbox.path / "x.npy", "u1", (2, 150 * MIB), fortran_order=True)
    (sandbox.path / "p.aj").write_text("in x; out y; y = x[1, 5] + 1")
    ended = sandbox.run("run", "p.aj", "--backend", "tcc", "x=x.npy", limits=CAP)
    assert (ended.returncode, ended.stdout) == (0, "y: i32 = 1\n")


def test_a_converted_input(sandbox):
    sparse_npy(sandbox.path / "x.npy", "u1", (128 * MIB,))
    message = refusal(sandbox, "in x: f64[N]; out y; y = sum[i](x[i])", "x=x.npy", limits=CAP)
    assert "x.npy" in message and str(1024 * MIB) in message


def test_a_file(sandbox):
    sparse_npy(sandbox.path / "x.npy", "u1", (1024 * MIB,))
    message = refusal(sandbox, "in x; out y; y = sum[i](x[i])", "x=x.npy", limits=CAP)
    assert "x.npy: out of memory" in message and "10737" in message


def test_an_input_that_bench_makes_up(sandbox):
    program = "in x: f32[N]; out y; y = sum[i](x[i])"
    message = refusal(sandbox, program, f"N={256 * MIB}", command="bench", limits=CAP)
    assert "'x'" in message and str(1024 * MIB) in message


def test_the_stacks_of_threads(sandbox):
    no_room = CAP | {resource.RLIMIT_STACK: 1024 * MIB}  # Which is also the size of each new thread's stack.
    program = "out y; y = sum[i < 10000000](i % 3)"
    assert "cannot start a thread" in refusal(sandbox, program, backend="multicore_tcc", limits=no_room)
    for backend in ("sync_tcc", "tiered"):  # These can do without.
        ended = sandbox.run("run", "p.aj", "--backend", backend, "--threads", 8, limits=no_room)
        assert (ended.returncode, ended.stdout) == (0, "y: i64 = 9999999\n")


def test_calls_from_python_go_on_afterwards(sandbox):
    script = """
        import numpy as np, resource, arrayjit
        double = arrayjit.jit("in x; out y; y[i] = 2 * x[i]", backend="tcc")
        total = arrayjit.jit("in x: f32[N]; out y; y = sum[i](x[i])", backend="tcc")
        narrow = np.zeros(1 << 28, np.uint8)
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (512 << 20),) * 2)
        wide, row = np.broadcast_to(np.float32(1), (1 << 28,)), np.ones(1 << 14, np.float32)
        for call in lambda: total(x=narrow), lambda: arrayjit.einsum("i,j", row, row, backend="tcc"):
            try:
                call()
            except arrayjit.Error as error:
                print(error)
        print(double(x=wide[:2]), total(x=wide[:2]))
    """
    copied, result, afterwards = sandbox.python(script).stdout.splitlines()
    assert copied == "'x': out of memory: cannot allocate 1073741824 bytes"
    assert "1.0 GiB for 'result' (f32[16384, 16384])" in result
    assert afterwards == "[2. 2.] 2.0"


def test_memory_that_runs_out_while_compiling(sandbox):
    script = """
        import resource, arrayjit
        steps = "".join(f"t{k + 1}[i] = tanh(t{k}[i]) + {k}\\n" for k in range(100))
        function = arrayjit.jit(f"out t100\\nt0[i < 9] = f32(i)\\n{steps}", backend="tcc", threads=1)
        unlimited = resource.getrlimit(resource.RLIMIT_AS)
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        for room in range(0, 64 << 20, 128 << 10):
            resource.setrlimit(resource.RLIMIT_AS, (in_use + room, unlimited[1]))
            try:
                outcome = function()[8]
            except arrayjit.Error as error:
                outcome = error
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
            print(*str(outcome).splitlines())
            if not isinstance(outcome, arrayjit.Error):
                break
    """
    *refusals, result = sandbox.python(script, limits={resource.RLIMIT_AS: 64 << 30}).stdout.splitlines()
    assert refusals and all("memory" in refusal for refusal in refusals), refusals
    assert result == "100.0"


def mebibytes_of(name):
    lines = Path("/proc/meminfo").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:")) // 1024


def test_arrays_that_only_together_are_more_than_the_machine_has(sandbox):
    # The bad index would stop a run that got past the allocations before it filled any.
    program = "index k < 1; out a, b, c: u8[N]; a[i] = k; b[i] = k; c[i] = k"
    size = (mebibytes_of("MemTotal") + mebibytes_of("SwapTotal")) * MIB * 2 // 5
    message = refusal(sandbox, program, f"N={size}", "k=1")
    assert f"(u8[{size}])" in message and "this process can have" in message


def test_arrays_that_are_more_than_the_cgroup_allows(sandbox):
    groups = sandbox.mount("/sys/fs/cgroup")
    (groups / "memory").mkdir()
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # It is the machine that says which version is in use.
        (groups / name).write_text(str(64 * MIB))
    size = (mebibytes_of("SwapTotal") + 65) * MIB
    message = refusal(sandbox, "out y: u8[N]; y[i] = 1", f"N={size}")
    assert f"'y' (u8[{size}])" in message and "this process can have" in message

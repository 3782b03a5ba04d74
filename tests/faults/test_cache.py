"""The kernel cache, as processes, users and machines share it."""

import os
import platform
import shutil
import signal
import stat
from pathlib import Path

import pytest
from compiling import (
    BLOCK,
    PREFIX,
    TOOLS,
    blocked_processes,
    caching_backends,
    check,
    check_nothing_is_left,
    command,
    compilers_file,
    compute,
    entries,
    is_built,
    needs,
    wrap,
)

ANOTHER_USER = 12345


@pytest.fixture
def sandbox(sandbox):
    """Logs whether each module was compiled, for `hits`."""
    sandbox.configure("log_level: debug")
    return sandbox


def was_cached(result):
    found = "the cache has a module" in result.stderr
    assert found != ("compiling a module" in result.stderr)
    return found


def hits(sandbox, backend, factor=3, **options):
    """Checks a computation, and tells whether its code came from the cache."""
    return was_cached(compute(sandbox, backend, factor, **options))


def check_new_entry(sandbox, backend):
    assert [hits(sandbox, backend), hits(sandbox, backend)] == [False, True]


# ---- Processes


@caching_backends
def test_sixteen_processes_race_and_one_is_killed_while_compiling(sandbox, backend):
    # Each waits in the compiler until all have missed the cache.
    wrap(sandbox, TOOLS[backend], f"{BLOCK}\necho >> arrived; until [ $(wc -l < arrived) -ge 16 ]; do sleep 0.1; done")
    victim = sandbox.start(*command(sandbox, backend, 1), env={"BLOCK": "yes"})
    compiler = blocked_processes(sandbox)
    factors = [1, 2, 3] * 5
    others = [sandbox.start(*command(sandbox, backend, factor)) for factor in factors]
    os.killpg(victim.pid, signal.SIGKILL)
    with (sandbox.path / "arrived").open("a") as arrived:
        arrived.write("\n")

    for process, factor in zip(others, factors, strict=True):
        assert not was_cached(check(sandbox.finish(process), factor))
    check_nothing_is_left(sandbox, compiler)
    assert len(entries(sandbox.cache)) == 3
    assert all(hits(sandbox, backend, factor) for factor in (1, 2, 3))


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


def replace_with_pipe(file):
    file.unlink()
    os.mkfifo(file, 0o600)


@caching_backends
def test_a_damaged_entry_is_replaced(sandbox, backend):
    compute(sandbox, backend, 2)
    (other,) = entries(sandbox.cache)
    compute(sandbox, backend)
    (entry,) = set(entries(sandbox.cache)) - {other}
    for damage in (
        lambda file: os.truncate(file, 0),
        lambda file: os.truncate(file, file.stat().st_size // 2),
        lambda file: file.write_bytes(bytes(file.stat().st_size)),  # As after a power cut.
        lambda file: shutil.copy(other, file),
        flip_a_bit,
        replace_with_pipe,
    ):
        damage(entry)
        check_new_entry(sandbox, backend)


def test_racing_processes_keep_to_the_limit_and_evict_what_a_killed_one_left(sandbox):
    compute(sandbox, "cc")
    (first,) = entries(sandbox.cache)
    limit = 4 * first.stat().st_size
    unfinished = first.rename(f"{first}.unfinished-a1B2c3")
    os.utime(unfinished, (0, 0))
    sandbox.configure(f"cache: {{max_size: {limit}}}")

    racers = {factor: sandbox.start(*command(sandbox, "cc", factor)) for factor in range(4, 14)}
    for factor, process in racers.items():
        check(sandbox.finish(process), factor)
    assert 0 < sum(file.stat().st_size for file in sandbox.cache.iterdir()) <= limit
    assert not unfinished.exists()


# ---- Users


def give_away(path):
    try:
        os.chown(path, ANOTHER_USER, -1)
    except OSError as error:  # It takes root, and some containers' root has no other user to give it to.
        pytest.skip(f"cannot give a file away: {error}")


@caching_backends
def test_the_cache_and_the_temporary_files_are_private_whatever_the_umask(sandbox, backend):
    wrap(sandbox, TOOLS[backend], 'stat -c %a "$TMPDIR" > mode')
    compute(sandbox, backend, umask=0)
    modes = [
        stat.S_IMODE(path.stat().st_mode) for path in (sandbox.cache.parent, sandbox.cache, *entries(sandbox.cache))
    ]
    assert modes == [0o700, 0o700, 0o600]
    assert (sandbox.path / "mode").read_text() == "700\n"


@pytest.mark.parametrize("way", ["directly", "through a link"])
@pytest.mark.parametrize(
    "expose",
    [
        pytest.param(lambda folder: folder.chmod(0o770), id="group"),
        pytest.param(lambda folder: folder.chmod(0o1777), id="sticky"),
        pytest.param(give_away, id="owner"),
    ],
)
def test_a_folder_that_others_can_write_is_neither_read_nor_written(sandbox, expose, way):
    """Whoever can write a parent of the cache can put any folder or link in its place, so only the end counts."""
    compute(sandbox, "cc")
    folder = sandbox.cache
    if way == "through a link":
        folder = folder.rename(sandbox.path / "elsewhere")
        sandbox.cache.symlink_to(folder)
    assert hits(sandbox, "cc")

    expose(folder)
    assert not hits(sandbox, "cc")
    assert "warning: not caching kernels" in compute(sandbox, "cc", 4).stderr
    assert len(entries(folder)) == 1


def test_an_exposed_folder_gets_one_warning(sandbox):
    sandbox.configure("log_level: warning")
    sandbox.cache.mkdir(parents=True)
    sandbox.cache.chmod(0o777)
    result = sandbox.python("""
        import arrayjit
        count = arrayjit.jit("out y: i32[N]; y[i] = i", backend="cc")
        print(count(N=2), count(N=3))
    """)
    assert result.stdout == "[0 1] [0 1 2]\n"
    assert result.stderr.count("not caching kernels") == 1


def replace_with_link(file):
    file.symlink_to(file.rename(file.parents[1] / file.name))


@pytest.mark.parametrize("expose", [replace_with_link, give_away])
def test_an_entry_that_others_may_have_written_is_replaced(sandbox, expose):
    compute(sandbox, "cc")
    expose(*entries(sandbox.cache))
    check_new_entry(sandbox, "cc")


# ---- Machines


def upgrade(library):
    os.truncate(library, library.stat().st_size + 1)


@needs("qemu-x86_64")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the emulator runs this machine's programs")
@pytest.mark.parametrize("backend", ["cc", pytest.param("gccjit", marks=[is_built("gccjit"), pytest.mark.slow])])
@pytest.mark.no_asan("qemu runs out of memory over the shadow")
def test_processors_share_a_cache(sandbox, backend):
    """Best first, and the emulator refuses the instructions that its model lacks."""

    def hits_on(model):
        emulated = ["qemu-x86_64", "-cpu", model, os.environ["ARRAYJIT_BINARY"], *command(sandbox, backend)]
        return was_cached(check(sandbox.finish(sandbox.spawn(emulated))))

    assert [hits_on(model) for model in ("Haswell", "Nehalem", "core2duo")] == [False] * 3
    assert hits_on("Nehalem")


def test_code_for_the_native_processor_is_kept_apart(sandbox):
    sandbox.configure("log_level: debug\nplugins: [{name: cc, options: {flags: -march=native}}]")
    check_new_entry(sandbox, "cc")
    (sandbox.path / "cpuinfo").write_text("model name\t: another\n")
    sandbox.mount("unused")
    if sandbox.finish(sandbox.spawn(["mount", "--bind", "cpuinfo", "/proc/cpuinfo"])).returncode != 0:
        pytest.skip("cannot mount over /proc/cpuinfo")
    check_new_entry(sandbox, "cc")


@needs("gcc", "clang")
def test_gcc_and_clang_share_a_cache(sandbox):
    def hits_with(compiler):
        sandbox.configure(f"log_level: debug\nplugins: [{{name: cc, options: {{compiler: {compiler}}}}}]")
        return hits(sandbox, "cc")

    assert [hits_with(compiler) for compiler in ("gcc", "clang") * 2] == [False, False, True, True]


def test_compilers_of_one_name_size_and_time_are_told_apart(sandbox):
    """As two versions are under Nix."""
    wrapper = wrap(sandbox, "cc", "")
    for version in ("12", "13"):
        folder = shutil.copytree(wrapper.parent, sandbox.path / version)
        sandbox.env["PATH"] = f"{folder}:{os.environ['PATH']}"
        check_new_entry(sandbox, "cc")


@needs("gcc")
@pytest.mark.parametrize("front", [pytest.param("ccache", marks=needs("ccache")), "script"])
def test_a_compiler_is_upgraded_behind_a_wrapper(sandbox, front):
    if front == "ccache":
        wrapper = sandbox.path / "gcc"
        wrapper.symlink_to(shutil.which("ccache"))
    else:
        wrapper = sandbox.path / "site-cc"
        wrapper.write_text('#!/bin/sh\nexec gcc "$@"\n')
        wrapper.chmod(0o755)
    sandbox.configure(f"log_level: debug\nplugins: [{{name: cc, options: {{compiler: '{wrapper}'}}}}]")
    for version in ("old", "newer"):
        wrap(sandbox, "gcc", f"# {version}")
        check_new_entry(sandbox, "cc")


@pytest.mark.parametrize(
    ("backend", "library"),
    [("cc", "libm.so.6"), pytest.param("gccjit", "libgccjit.so.0", marks=is_built("gccjit"))],
)
def test_a_library_is_upgraded_in_place(sandbox, backend, library):
    copy = shutil.copy(compilers_file(sandbox, "cc", library), sandbox.path / library)
    sandbox.env["LD_LIBRARY_PATH"] = str(sandbox.path)
    check_new_entry(sandbox, backend)
    upgrade(copy)
    check_new_entry(sandbox, backend)


@pytest.mark.parametrize("backend", [pytest.param(name, marks=is_built(name)) for name in ("cc", "gccjit", "opencl")])
def test_copies_of_a_plugin_share_entries_and_other_versions_do_not(sandbox, backend):
    first = sandbox.run(*command(sandbox, backend))
    if "cannot start the backend 'opencl'" in first.stderr:
        pytest.skip(first.stderr)
    assert not was_cached(check(first))

    copy = shutil.copy(PREFIX / f"lib/arrayjit/libarrayjit_{backend}.so", sandbox.path / "copy.so")
    for helper in PREFIX.glob(f"lib/arrayjit/arrayjit-{backend}"):
        shutil.copy(helper, sandbox.path)
    sandbox.configure(f"log_level: debug\nplugins: [{{name: {backend}, path: '{copy}'}}]")
    assert hits(sandbox, backend)
    upgrade(copy)
    assert not hits(sandbox, backend)


@is_built("gccjit")
def test_another_version_of_the_program_that_runs_libgccjit_has_entries_of_its_own(sandbox):
    folder = PREFIX / "lib/arrayjit"
    plugin, helper = (shutil.copy(folder / name, sandbox.path) for name in ("libarrayjit_gccjit.so", "arrayjit-gccjit"))
    sandbox.configure(f"log_level: debug\nplugins: [{{name: gccjit, path: '{plugin}'}}]")
    check_new_entry(sandbox, "gccjit")
    upgrade(Path(helper))
    check_new_entry(sandbox, "gccjit")

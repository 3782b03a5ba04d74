"""Unusual homes, disks, paths and flags, none of which may fail or change a computation."""

import contextlib
import json
import shutil

import pytest
from compiling import (
    PREFIX,
    answer,
    build_library,
    caching_backends,
    check,
    command,
    compilers_file,
    compute,
    cpu_backends,
    entries,
    is_built,
    needs,
    source,
    wrap,
)


def fill(folder):
    with contextlib.suppress(OSError), (folder / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(1 << 16))
    assert shutil.disk_usage(folder).free == 0


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


# ---- The home folder and the cache's disk


@cpu_backends
@pytest.mark.parametrize("home", [None, "", "relative", "/dev/null"])
def test_no_home(sandbox, backend, home):
    command(sandbox, backend)
    before = sorted(sandbox.path.rglob("*"))
    assert compute(sandbox, backend, env={"HOME": home}).stderr == ""
    assert sorted(sandbox.path.rglob("*")) == before


@cpu_backends
@pytest.mark.parametrize("options", ["ro,mode=700", "nr_inodes=1,mode=700"])
def test_a_home_that_takes_no_files(sandbox, backend, options):
    home = sandbox.mount("home", options)
    assert compute(sandbox, backend).stderr == ""
    assert names_in(home) == []


@caching_backends
def test_a_cache_that_became_read_only_is_still_read(sandbox, backend):
    sandbox.configure("log_level: debug")
    sandbox.mount(sandbox.cache, "mode=700")
    compute(sandbox, backend)
    assert sandbox.finish(sandbox.spawn(["mount", "-o", "remount,bind,ro", sandbox.cache])).returncode == 0
    assert "the cache has a module" in compute(sandbox, backend).stderr
    assert "Read-only file system" in compute(sandbox, backend, 4).stderr


@caching_backends
def test_an_entry_that_does_not_fit_on_the_disk_leaves_nothing(sandbox, backend):
    sandbox.configure("log_level: info")
    cache = sandbox.mount(sandbox.cache, "size=4k,mode=700")
    assert "No space left on device" in compute(sandbox, backend).stderr
    assert names_in(cache) == []


# ---- The temporary folder


@cpu_backends
def test_no_folder_allows_execution(sandbox, backend):
    tmp = sandbox.mount("tmp", "noexec")
    sandbox.mount("home", "noexec,mode=700")
    compute(sandbox, backend)
    compute(sandbox, backend)
    assert names_in(tmp) == []


@cpu_backends
def test_one_full_disk_holds_the_home_and_the_temporary_folder(sandbox, backend):
    disk = sandbox.mount("disk", "size=64k,mode=700")
    fill(disk)
    compute(sandbox, backend, env={"HOME": sandbox.path / "disk", "TMPDIR": sandbox.path / "disk"})
    assert [path.name for path in disk.rglob("*") if path.is_file()] == ["ballast"]


@cpu_backends
@pytest.mark.parametrize("state", ["missing", "read-only", "relative"])
def test_an_odd_temporary_folder(sandbox, backend, state):
    if state == "read-only":
        sandbox.mount("tmp", "ro")
    compute(
        sandbox, backend, env={"TMPDIR": {"missing": sandbox.tmp / "gone", "relative": "tmp"}.get(state, sandbox.tmp)}
    )
    assert names_in(sandbox.tmp) == []


@caching_backends
def test_the_temporary_folder_fills_up_between_compiles(sandbox, backend):
    sandbox.mount("tmp", "size=20m")
    result = sandbox.python(
        """
        import os, sys, arrayjit
        print(arrayjit.jit(sys.argv[2], backend=sys.argv[1])())
        os.system("cat /dev/zero > tmp/ballast")
        print(arrayjit.jit(sys.argv[3], backend=sys.argv[1])())
        """,
        backend,
        source(3),
        source(4),
    )
    assert result.stdout.split() == [str(answer(3)), str(answer(4))], result.stderr


# Stands in front of libgccjit, and ends the process as that does on an internal error or a full disk.
GIVES_UP = """
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void gcc_jit_context_compile_to_file(void* context, int kind, const char* path) {
  if (chdir(getenv("TMPDIR")) == 0) mkdir("libgccjit-left", 0700);
  fputs("internal compiler error: in some_pass", stderr);
  exit(4);
}
"""


@is_built("gccjit")
def test_a_fatal_error_in_libgccjit_is_an_exception_and_leaves_no_files(sandbox):
    library = build_library(sandbox, GIVES_UP, "-Wl,--no-as-needed", "-l:libgccjit.so.0")
    sandbox.configure(f"plugins: [{{name: gccjit, options: {{library: '{library}'}}}}]")
    script = """
        import sys, arrayjit
        try:
            arrayjit.jit(sys.argv[1], backend="gccjit")()
        except arrayjit.Error as error:
            print(error)
    """
    result = sandbox.python(script, source(3))
    assert result.returncode == 0, result.stderr
    assert "failed with status 4\ninternal compiler error: in some_pass" in result.stdout
    assert names_in(sandbox.tmp) == []


# ---- Paths


@cpu_backends
def test_every_path_has_spaces_and_what_a_shell_would_read(sandbox, backend):
    odd = sandbox.path / "my  files; $(é) 'a' \"b\" *,%s"
    for part in (
        "bin/arrayjit",
        "lib/arrayjit",
        *(f"lib/{file.name}" for file in PREFIX.glob("lib/libarrayjit.so*")),
    ):
        (odd / part).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (PREFIX / part).is_dir() else shutil.copy)(PREFIX / part, odd / part)
    (odd / "t m p").mkdir()
    tools = odd / "the tools"
    tools.mkdir()
    for tool in ("cc", "as", "ld"):
        wrap(sandbox, tool, 'echo "$TMPDIR" >> used').rename(tools / tool)
    options = {"compiler": str(tools / "cc")}
    config = {"cache": {"directory": "the cache"}, "plugins": [{"name": "cc", "options": options}]}
    (odd / "my config.yaml").write_text(json.dumps(config))

    arguments = [odd / "bin/arrayjit", *command(sandbox, backend), "--config", odd / "my config.yaml"]
    variables = {"TMPDIR": odd / "t m p", "PATH": tools, "LD_LIBRARY_PATH": sandbox.path / "lib"}
    (sandbox.path / "lib").symlink_to(odd / "lib")  # The loader would split the real name at its semicolon.
    for _ in range(2):
        assert check(sandbox.finish(sandbox.spawn(arguments, env=variables))).stderr == ""
    assert names_in(odd / "t m p") == []
    if backend != "tcc":
        assert len(entries(odd / "the cache")) == 1
        assert (sandbox.path / "used").read_text().startswith(f"{odd}/t m p/arrayjit-")


# ---- Flags

# The pool's threads start after the first library has loaded, so would inherit whatever that did to the caller.
KEEPS_SUBNORMALS = '''
    import sys, arrayjit, numpy as np

    backend, *configs = sys.argv[1:]
    bits = np.arange(2, 2 << 20, 2, dtype=np.uint32)
    for config in configs:
        function = arrayjit.jit(
            """
            in x, v; out half, absorbed, nan, zero, third
            half[i] = x[i] * 0.5
            absorbed[i] = (v[i] + 1073741824.0) - 1073741824.0
            nan[i] = v[i] != v[i]
            zero[i] = v[i] + 0.0
            third[i] = v[i] / 3.0
            """,
            backend=backend, threads=4, config=config,
        )
        v = np.tile(np.float32([1, np.nan, -0.0, 5]), 16)
        for _ in range(5):
            result = function(x=bits.view(np.float32), v=v)
            assert (result.half.view(np.uint32) == bits // 2).all(), config
        assert ((bits.view(np.float32) * np.float32(0.5)).view(np.uint32) == bits // 2).all(), config
        np.testing.assert_array_equal(result.absorbed, (v + np.float32(2**30)) - np.float32(2**30), config)
        np.testing.assert_array_equal(result.nan, np.isnan(v), config)
        np.testing.assert_array_equal(result.third, v / np.float32(3), config)
        assert not np.signbit(result.zero[2]), config
'''


def check_subnormals(sandbox, backend, *plugins):
    configs = [sandbox.path / f"{number}.yaml" for number in range(len(plugins))]
    for config, plugin in zip(configs, plugins, strict=True):
        config.write_text(json.dumps({"plugins": [plugin]}))
    result = sandbox.python(KEEPS_SUBNORMALS, backend, *configs)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("compiler", [pytest.param(name, marks=needs(name)) for name in ("gcc", "clang")])
def test_fast_math_changes_neither_kernels_nor_any_threads_subnormals(sandbox, compiler):
    flags = ["-ffast-math", "-Ofast", "-funsafe-math-optimizations -ffinite-math-only -freciprocal-math"]
    plugins = [{"name": "cc", "options": {"compiler": compiler, "flags": flag}} for flag in flags]
    check_subnormals(sandbox, "multicore_cc", *plugins[:1])
    check_subnormals(sandbox, "cc", *plugins)


def flushing_library(sandbox, *inputs):
    """Builds a library that turns subnormals off as it loads, as gcc before 13 did for any -ffast-math."""
    start_up = compilers_file(sandbox, "gcc", "crtfastmath.o")
    library = sandbox.path / "libfast.so"
    built = sandbox.finish(sandbox.spawn(["gcc", "-shared", start_up, "-Wl,--no-as-needed", *inputs, "-o", library]))
    assert built.returncode == 0, built.stderr
    return str(library)


@needs("gcc")
def test_flags_link_in_a_library_that_was_built_with_fast_math(sandbox):
    flags = f'-Wl,--no-as-needed "{flushing_library(sandbox)}"'
    check_subnormals(sandbox, "cc", {"name": "cc", "options": {"flags": flags}})


@needs("gcc")
@is_built("gccjit")
def test_libgccjit_was_built_with_fast_math(sandbox):
    library = flushing_library(sandbox, "-l:libgccjit.so.0")
    check_subnormals(sandbox, "gccjit", {"name": "gccjit", "options": {"library": library}})


@needs("gcc")
def test_a_plugin_was_built_with_fast_math(sandbox):
    library = flushing_library(sandbox, PREFIX / "lib/arrayjit/libarrayjit_cc.so")
    check_subnormals(sandbox, "cc", {"name": "cc", "path": library})

"""Installs the package as a user would, each time into a fresh venv outside the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
SOFTMAX = ROOT / "examples" / "softmax.aj"

MAIN_JOB = """
import sys, numpy as np, arrayjit
assert arrayjit.__file__.startswith(sys.prefix)
x = np.float32([[1, 2, 3]])
for backend in (None, "cc", "tcc"):
    y = arrayjit.jit(open(sys.argv[1]).read(), backend=backend)(x=x)
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(), rtol=1e-5)
print(arrayjit.einsum("ij,ij", x, x))
"""


def run(*command, cwd, **environment):
    return subprocess.check_output(command, cwd=cwd, env=ENVIRONMENT | environment, text=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def venv(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    pip = folder / "venv/bin/pip"
    if request.param == "wheel":
        run(pip, "wheel", "--no-deps", ROOT, cwd=folder)
        run(pip, "install", *folder.glob("*.whl"), cwd=folder)
    else:
        # This is the last commit. It is built unoptimized, which takes half the time.
        unoptimized = "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"
        run(pip, "install", unoptimized, f"git+{ROOT.as_uri()}", cwd=folder)
    return folder / "venv"


@pytest.fixture
def package(venv):
    (folder,) = venv.glob("lib/python*/site-packages/arrayjit")
    return folder


def test_the_main_job(venv):
    assert run("bin/python", "-c", MAIN_JOB, SOFTMAX, cwd=venv) == "14.0\n"


def test_the_command_runs_with_no_compiler(venv):
    printed = run("bin/arrayjit", "run", SOFTMAX, f"x={ROOT}/examples/scores.csv", cwd=venv, PATH="/nonexistent")
    assert re.search(r"0\.0900305\d* +0\.244728\d* +0\.665240", printed)


def test_it_has_its_own_plugins_but_not_gccjit(venv, package):
    paths = {each["name"]: each["path"] for each in json.loads(run("bin/arrayjit", "backends", "--json", cwd=venv))}
    assert {"x86", "cc", "tcc"} <= paths.keys()
    assert all(Path(path).is_relative_to(package) and Path(path).is_file() for path in paths.values())
    assert not list(package.rglob("*gccjit*"))


def test_it_has_type_stubs_and_notices(package):
    for name in ("py.typed", "_core.pyi", "share/doc/arrayjit/python/nanobind.txt"):
        assert (package / name).is_file()


def test_it_carries_the_libraries_that_a_machine_may_lack(package):
    always_there = r"lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|z|bz2|lzma|zstd|crypto)\.so"
    for binary in [package / "bin/arrayjit", *package.glob("_core*.so"), *package.glob("lib/arrayjit/*")]:
        for name, path in re.findall(r"(\S+) => (\S+)", run("ldd", binary, cwd=package)):
            assert re.match(always_there, name) or path.startswith(str(package)), f"{binary.name} needs {name}"

"""Plugins that come in Python packages, and are found through their entry points."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["ARRAYJIT_BINARY"]).parents[1]
TCC = BUILD / "lib/arrayjit/libarrayjit_tcc.so"
COMMAND = ["-m", "arrayjit", "run", ROOT / "examples/softmax.aj", f"x={ROOT}/examples/scores.csv", "--backend"]

DOUBLE = """
import os, sys, arrayjit
double = arrayjit.jit("in x: f32; out y; y = 2 * x", backend=sys.argv[1])
print(double(21), double.backend, sys.argv[1] in arrayjit.backends(), bool(os.environ.get("ARRAYJIT_PLUGIN_PATH")))
"""


def run(*command, site=None, check=True, **variables):
    if site:
        variables["PYTHONPATH"] = f"{os.environ['PYTHONPATH']}:{site}"
    ended = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, cwd="/")
    assert (ended.returncode == 0) == check, ended.stdout + ended.stderr
    return ended


def declare(site, name, entry_points):
    folder = site / f"{name}-1.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (folder / "entry_points.txt").write_text(entry_points)


def test_a_package_gives_its_libraries_and_drop_ins_and_a_broken_one_only_a_warning(tmp_path):
    declare(tmp_path, "acme", "[arrayjit.plugins]\nacme = acme\nlost = nowhere\n")
    package = tmp_path / "acme"
    package.mkdir()
    (package / "__init__.py").write_text("raise SystemExit('the package was imported')")
    (package / "acme.yaml").write_text("scheduler: pipes")
    shutil.copy(TCC, package / "libarrayjit_acme.so")
    ended = run(sys.executable, "-B", "-c", DOUBLE, "acme", site=tmp_path)
    assert ended.stdout == "42.0 pipes_acme True False\n"
    assert "ignoring 'lost = nowhere' in arrayjit.plugins" in ended.stderr

    more = tmp_path / "more"
    more.mkdir()
    shutil.copy(TCC, more / "libarrayjit_more.so")
    listed = run(sys.executable, "-B", "-m", "arrayjit", "backends", site=tmp_path, ARRAYJIT_PLUGIN_PATH=str(more))
    assert f"acme ({package}/" in listed.stdout and f"more ({more}/" in listed.stdout


def test_damaged_metadata_of_another_package_does_not_stop_the_import(tmp_path):
    declare(tmp_path, "damaged", "[console_scripts]\nno equals sign\n")
    assert run(sys.executable, "-B", "-c", DOUBLE, "tcc", site=tmp_path).stdout == "42.0 native_tcc True False\n"


@pytest.mark.slow
def test_pip_install_of_the_example_wheel_is_enough(tmp_path):
    run("cmake", "--install", BUILD, "--component", "development", "--prefix", tmp_path / "aj")
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--wheel-dir", tmp_path, ROOT / "examples/plugin", CMAKE_PREFIX_PATH=str(tmp_path / "aj"))
    (wheel,) = tmp_path.glob("arrayjit_interpreter-*-py3-none-linux_*.whl")

    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python, numpy = tmp_path / "venv/bin/python", Path(np.__file__).parents[1]
    run(*pip, "--python", python, "install", "--no-index", wheel)
    ended = run(python, "-B", "-c", DOUBLE, "interpreter", site=numpy)
    assert (ended.stdout, ended.stderr) == ("42.0 native_interpreter True False\n", "")
    assert "0.66524" in run(python, "-B", *COMMAND, "interpreter", site=numpy).stdout

    run(*pip, "--python", python, "uninstall", "--yes", "arrayjit-interpreter")
    ended = run(python, "-B", *COMMAND, "interpreter", site=numpy, check=False)
    assert "no plugin is named 'interpreter'" in ended.stderr

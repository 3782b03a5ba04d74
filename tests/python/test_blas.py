"""Matrix products through a real CBLAS: the OpenBLAS that comes with NumPy, and the system's if it has one."""

import ctypes.util
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arrayjit

BUNDLED = sorted((Path(np.__file__).parents[1] / "numpy.libs").glob("*openblas*"))
LIBRARIES = [str(path) for path in BUNDLED] + [name for name in [ctypes.util.find_library("openblas")] if name]
LAYERS = """in x, w, v; out y
h[n, i, j] = relu(sum[k](x[n, i, k] * w[j, k]))
y[n, i, o] = sum[j](h[n, i, j] * v[j, o])"""


def config_with(folder, library, plugin="cc"):
    config = folder / "config.yaml"
    config.write_text(f"plugins: [{{name: {plugin}, options: {{blas: '{library}'}}}}]")
    return config


@pytest.fixture(params=LIBRARIES, ids=lambda library: Path(library).name)
def library(request):
    return request.param


@pytest.fixture
def config(tmp_path, library):
    return config_with(tmp_path, library)


def normal(dtype, *shapes):
    random = np.random.default_rng(1)
    return [random.normal(size=shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize("backend", ["sync_cc", "multicore_cc", "tiered"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-3), ("f8", 1e-11)])
def test_layers_run_in_the_library_and_explain_says_so(config, library, backend, dtype, tolerance):
    x, w, v = normal(dtype, (2, 70, 130), (150, 130), (150, 140))
    layers = arrayjit.jit(LAYERS, backend=backend, config=config)
    assert layers.explain(x=x, w=w, v=v).count(f"product, run by {Path(library).name}\n") == 2
    expected = np.maximum(x.astype("f8") @ w.T, 0) @ v
    np.testing.assert_allclose(layers(x=x, w=w, v=v), expected, atol=tolerance)


@pytest.mark.parametrize("plugin", ["x86", "gccjit"])
def test_the_other_plugins_take_the_option_too(tmp_path, library, plugin):
    if plugin not in arrayjit.backends():
        pytest.skip(f"{plugin} does not run here")
    x, w, v = normal("f4", (2, 70, 130), (150, 130), (150, 140))
    layers = arrayjit.jit(LAYERS, backend=plugin, config=config_with(tmp_path, library, plugin))
    assert layers.explain(x=x, w=w, v=v).count("product, run by") == 2
    np.testing.assert_allclose(layers(x=x, w=w, v=v), np.maximum(x.astype("f8") @ w.T, 0) @ v, atol=1e-3)


def test_the_child_of_a_fork_goes_on_multiplying(config):
    script = """import arrayjit, numpy as np, os, sys
a = np.ones((200, 200), "f4")
square = arrayjit.jit("in a; out y; y[i, j] = sum[k](a[i, k] * a[k, j])", backend="cc")
assert "run by" in square.explain(a=a) and (square(a) == 200).all()
child = os.fork()
assert (square(2 * a) == 800).all()
sys.exit(child and os.waitpid(child, 0)[1] != 0)"""
    environment = os.environ | {"ARRAYJIT_CONFIG": str(config)}
    subprocess.run([sys.executable, "-B", "-c", script], env=environment, check=True, timeout=120)


def test_einsum_multiplies_views_in_the_library(config):
    script = """import arrayjit, numpy as np
a, b = (np.random.default_rng(1).normal(size=shape).astype("f4") for shape in [(3, 200, 300), (3, 150, 160)])
a = a[:, 5:155, 7:177].transpose(0, 2, 1)
np.testing.assert_allclose(arrayjit.einsum("nik,nkj->nij", a, b, backend="cc"), a.astype("f8") @ b, atol=1e-4)"""
    # With no library, the compiler would be needed.
    config.write_text(config.read_text().replace("blas:", "compiler: 'false', blas:"))
    subprocess.run([sys.executable, "-B", "-c", script], env=os.environ | {"ARRAYJIT_CONFIG": str(config)}, check=True)


def test_a_gradient_has_products_of_its_own(config):
    x, w, d_y = normal("f4", (140, 150), (150, 160), (140, 160))
    product = arrayjit.jit("in x, w; out y\ny[i, j] = sum[k](x[i, k] * w[k, j])", backend="cc", config=config)
    backward = product.vjp("w")
    assert "x transposed as f32[150, 140] times d_y" in backward.explain(x=x, w=w, d_y=d_y)
    np.testing.assert_allclose(backward(x=x, w=w, d_y=d_y), x.T.astype("f8") @ d_y, atol=1e-4)


def test_the_library_passes_check_plugin(config):
    binary = Path(os.environ["ARRAYJIT_BINARY"])
    plugin = binary.parents[1] / "lib/arrayjit/libarrayjit_x86.so"
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        plugin = plugin.with_name("libarrayjit_cc.so")
    config.write_text(config.read_text().replace("name: cc", f"name: {plugin.stem.removeprefix('libarrayjit_')}"))
    report = subprocess.run(
        [binary, "check-plugin", plugin, "--config", config], capture_output=True, text=True, check=False
    )
    assert report.returncode == 0, report.stdout
    assert re.findall(r"skipped products of (\w+)", report.stdout) == ["f16", "bf16"]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("libnone.so", "cannot open the library that the option 'blas'"),
        ("libm.so.6", "is no CBLAS"),
        ("./libblas.so", "must be a soname or an absolute path"),
    ],
)
def test_a_wrong_library_is_refused(tmp_path, file, message):
    with pytest.raises(arrayjit.Error, match=message):
        arrayjit.jit("out y\ny = 1", backend="cc", config=config_with(tmp_path, file))()

"""Positions, given results, paths, signatures, new batches and vjps."""

import inspect
import pickle
import pydoc
import subprocess
import sys

import numpy as np
import pytest

import arrayjit
from arrayjit import ArrayType, jit

SCALE = "in x: f32[N]; in gain: f32 = 2; out y; y[i] = gain * x[i]"
REVERSE = "in x: f32[N]; out y; y[i < N] = x[N - 1 - i]"
EXTREMES = "in x; out low, at; low = min[i](x[i]); at = argmin[i](x[i])"
PRODUCT = "in a, b; out y; y[i] = a[i] * b[i] ** 2"


def test_inputs_go_by_position_in_the_order_declared():
    function = jit("out y; size K = 1; in b: f32; inout w; in a: f32 = 1; w[i] += a; y = K * (b - a)")
    w = np.zeros(1)
    assert function(5, w, 2, K=10).y == 30
    assert function(5, w=w).y == 4
    assert w == 3
    assert "y" in function.explain(5, w)
    model = function.bind(7, w)
    model.run("main")
    assert model.result("y") == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f([1], 2, 3), "too many arguments by position: 3, .* take 2"),
        (lambda f: f([1], x=[1]), "'x' is given both"),
        (lambda f: f.bind([1]).run("main", [1]), "by name"),
        (lambda f: f.bind([1], y=np.zeros(1, "f4")), "'y' is an out"),
        (lambda f: f([1], y=np.zeros(1)), r"'y' is an out.* f64\[1\], not f32\[1\]"),
        (lambda f: f([1], y=np.zeros(2, "f4")), r"'y' is an out.* f32\[2\], not f32\[1\]"),
        (lambda f: f([1], y=np.frombuffer(bytes(4), "f4")), "'y' is an out.* read-only"),
        (lambda f: f([1], y=1.0), "'y' is an out.* number"),
        (lambda f: f([1, 2], y=np.lib.stride_tricks.as_strided(np.zeros(1, "f4"), (2,), (0,))), "'y'.* one place"),
        (lambda f: f.result_types(ArrayType((-1,), "f4")), "not the type of an array"),
    ],
)
def test_a_wrong_call_is_refused(call, message):
    with pytest.raises(arrayjit.Error, match=message):
        call(jit(SCALE))


@pytest.mark.parametrize("size", [5, 5000])
@pytest.mark.parametrize("step", [1, 2, -1])
@pytest.mark.parametrize("source", ["apart", "the same", "shifted"])
def test_a_given_result_is_filled_wherever_it_lies(size, step, source):
    memory = np.arange(2 * size + 1, dtype="f4")
    y = memory[::step][:size]
    x = {"apart": -y, "the same": y, "shifted": memory[1 : size + 1]}[source]
    expected = memory.copy()
    expected[::step][:size] = x[::-1]
    assert jit(REVERSE)(x, y=y) is y
    np.testing.assert_array_equal(memory, expected)


def test_results_may_interleave_but_not_share_elements():
    function = jit("in x: f32[N]; out y, z; y[i] = x[i]; z[i] = -y[i]")
    both = np.zeros(4, "f4")
    function([1, 2], y=both[::2], z=both[1::2])
    assert both.tolist() == [1, -1, 2, -2]
    with pytest.raises(arrayjit.Error, match=r"'z'.* shares memory with 'y'"):
        function([1, 2], y=both[:2], z=both[1:3])


def test_a_path_is_read_and_named_in_errors(tmp_path):
    (path := tmp_path / "scale.aj").write_text(SCALE)
    pickled = pickle.dumps(jit(path))
    path.unlink()
    assert pickle.loads(pickled)([1]) == 2
    with pytest.raises(arrayjit.Error, match=r"scale\.aj:1:4"):
        pickle.loads(pickled)([[1]])
    with pytest.raises(arrayjit.Error, match=r"cannot read .*scale\.aj: No such file"):
        jit(path)
    path.write_bytes(b"\xff")
    with pytest.raises(arrayjit.Error, match=r"cannot read .*utf-8"):
        jit(path)


def test_a_function_describes_itself():
    function = jit(SCALE, backend="sync_tcc")
    signature = "(x: f32[:], gain: f32 = ..., *, N: int = ..., y=...) -> y"
    assert str(inspect.signature(function)) == signature
    assert repr(function) == f"<arrayjit.Function {signature} on sync_tcc>"
    assert SCALE in pydoc.render_doc(function)
    assert pydoc.getdoc(arrayjit.Function).startswith("A program on a backend")
    assert list(inspect.signature(function.vjp("x")).bind(1, 2, 3).arguments) == ["x", "gain", "d_y"]
    assert str(inspect.signature(jit("in lambda, x; out is; is = lambda * x"))) == "(lambda, /, x, **_others) -> is"


def test_result_types_need_no_data():
    assert jit(SCALE).result_types(N=3) == {"y": ((3,), np.float32)}
    huge = ArrayType((10**10,), np.dtype("f8"))
    assert jit(EXTREMES).result_types(huge) == {"low": ((), np.float64), "at": ((), np.int64)}
    assert jit(PRODUCT).vjp("b").result_types(huge, b=huge)["d_b"] == huge


@pytest.mark.parametrize(
    "first", [np.zeros(2000, "f4"), np.zeros(4000, "f4")[::2], np.broadcast_to(np.float32(0), 2000), [0] * 2000]
)
def test_a_run_takes_a_new_batch_and_keeps_it(first):
    model = jit("in x: f32[N]; inout s: f32[N]; s[i] += x[i]").bind(first, np.zeros(2000, "f4"))
    model.run("main")
    batch = np.arange(2000, dtype="f4")
    model.run("main", x=batch)
    batch *= 10
    model.run("main", x=batch.astype("f8")[::-1])
    model.run("main")
    with pytest.raises(arrayjit.Error, match=r"shape of 'x' \(f32\[2000\]\) is fixed"):
        model.run("main", x=batch[:5])
    np.testing.assert_array_equal(model.results(), np.arange(2000) + 2 * batch[::-1])
    assert not np.any(first)


def test_a_vjp_of_a_vjp_gives_second_derivatives():
    first = jit(PRODUCT).vjp("a", "b")
    assert first([2.0], [3.0], [10.0])._asdict() == {"d_a": 90, "d_b": 120}
    second = pickle.loads(pickle.dumps(first.vjp("b", "d_y")))
    assert second([2.0], [3.0], [10.0], d_d_a=[1.0], d_d_b=[100.0])._asdict() == {"d_b": 60 + 4000, "d_d_y": 9 + 1200}
    assert "d_b" in second.explain([2.0], [3.0])


def test_a_vjp_takes_no_gradient_for_integers():
    back = jit(EXTREMES).vjp("x")
    assert back([3.0, 1.0], d_low=5).tolist() == [0, 5]
    with pytest.raises(arrayjit.Error, match="d_at must be left out"):
        back([3.0, 1.0], d_low=5, d_at=1)
    with pytest.raises(arrayjit.Error, match="no value was given for the input 'd_low'"):
        back([3.0, 1.0])


def test_importing_the_package_imports_no_framework():
    script = "import arrayjit, sys; assert not {'torch', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)

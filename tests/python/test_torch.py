import numpy as np
import pytest

import arrayjit

torch = pytest.importorskip("torch")

BUMP = "inout w; w[i, j] += 1"
FLOATS = ["float32", "float64", "float16", "bfloat16", "float8_e5m2", "float8_e4m3fn"]


@pytest.mark.parametrize("name", [*FLOATS, "int64", "uint8", "bool"])
def test_a_tensor_is_updated_where_it_lies(name):
    w = torch.zeros(2, 3).to(getattr(torch, name))
    result = arrayjit.jit("inout w; w[i, j] = w[i, j] == 0")(w=w)
    assert (result.dtype.name, result.ctypes.data) == (name, w.data_ptr())
    assert w.float().tolist() == [[1] * 3] * 2


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
def test_a_complex_tensor_is_updated_where_it_lies(dtype):
    w = torch.full((2, 1), 2j, dtype=dtype)
    arrayjit.jit(BUMP)(w=w)
    assert w.tolist() == [[1 + 2j]] * 2


def test_views_of_tensors():
    a = torch.arange(20.0).reshape(4, 5)
    np.testing.assert_array_equal(arrayjit.einsum("ij,jk,", a.T, a[:, 1::2], a[0, 2]), a.T @ a[:, 1::2] * 2)
    assert arrayjit.einsum("ij->j", a[:0]).tolist() == [0] * 5


def test_out_may_be_a_tensor():
    out = torch.zeros(2)
    assert arrayjit.einsum("ij->i", torch.ones(2, 3), out=out) is out
    assert out.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("w", "message"),
    [
        (torch.zeros(2, 2, requires_grad=True), "'w'.*detach"),
        (torch.zeros(2, 2, dtype=torch.float8_e5m2fnuz), "'w'.* no type"),
        (torch.ones(2, 2, dtype=torch.complex64).conj(), "'w'.*conj"),
        (torch.ones(2, 2, dtype=torch.complex64).conj().imag, "'w'.*resolve_neg"),
        (torch.zeros(2, 2, device="meta"), "'w'"),
    ],
)
def test_a_tensor_that_cannot_be_used_is_named(w, message):
    with pytest.raises(arrayjit.Error, match=message):
        arrayjit.jit(BUMP)(w=w)


@pytest.mark.parametrize("way", ["call", "einsum", "run", "wait", "drop"])
def test_autograd_learns_of_a_write(way):
    w, x = torch.ones(2, 2, requires_grad=True), torch.ones(2, 2)
    models = [arrayjit.jit(BUMP).bind(w=x.T)]
    if way in ("wait", "drop"):
        models[0].run("main")  # The transposed tensor has its update only later.
    loss = (w * x).sum()
    {
        "call": lambda: arrayjit.jit(BUMP)(w=x),
        "einsum": lambda: arrayjit.einsum("ij", torch.zeros(2, 2), out=x),
        "run": lambda: models[0].run("main"),
        "wait": lambda: models[0].wait(),
        "drop": models.clear,
    }[way]()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_tensor_with_a_tangent_is_not_written():
    with torch.autograd.forward_ad.dual_level(), pytest.raises(arrayjit.Error, match=r"'w'.* tangent"):
        arrayjit.jit(BUMP)(w=torch.autograd.forward_ad.make_dual(torch.ones(2, 2), torch.ones(2, 2)))


def test_a_change_to_one_element_of_a_bound_tensor_is_refused():
    x = torch.ones(100_000)
    model = arrayjit.jit("in x: f64[N]; out y; y = x[777]").bind(x=x)
    model.run("main")
    x[777] = 5
    with pytest.raises(arrayjit.Error, match="'x' has changed"):
        model.run("main")


def test_inference_tensors_and_parts_of_one_tensor_may_be_bound():
    with torch.inference_mode():
        inferred = torch.zeros(2, 2)
    parts = torch.zeros(2, 2, 2)
    models = [arrayjit.jit(BUMP).bind(w=w) for w in (inferred, *parts)]
    for model in models * 2:
        model.run("main")
        model.wait()
    assert (inferred == 2).all()
    assert (parts == 2).all()

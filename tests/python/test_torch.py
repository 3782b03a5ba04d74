import numpy as np
import pytest

import arrayjit

torch = pytest.importorskip("torch")

BUMP = "inout w; w[i, j] += 1"


@pytest.mark.parametrize("name", ["float32", "float64", "float16", "bfloat16", "float8_e5m2", "int64", "uint8", "bool"])
def test_a_tensor_is_updated_where_it_lies(name):
    w = torch.zeros(2, 3).to(getattr(torch, name))
    result = arrayjit.jit(BUMP)(w=w)
    assert (result.dtype.name, result.ctypes.data) == (name, w.data_ptr())
    assert w.float().tolist() == [[1] * 3] * 2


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
        (torch.zeros(2, 2, dtype=torch.complex64), "'w'.* no type"),
        (torch.ones(2, 2, dtype=torch.complex64).conj().imag, "'w'.*resolve_neg"),
        (torch.zeros(2, 2, device="meta"), "'w'"),
    ],
)
def test_a_tensor_that_cannot_be_used_is_named(w, message):
    with pytest.raises(arrayjit.Error, match=message):
        arrayjit.jit(BUMP)(w=w)

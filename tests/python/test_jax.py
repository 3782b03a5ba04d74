import pytest

import arrayjit
from arrayjit import _core

jnp = pytest.importorskip("jax.numpy")

TYPES = ["float32", "float16", "bfloat16", "int32"]


@pytest.mark.parametrize("name", TYPES)
def test_an_array_is_read_where_it_lies(name):
    x = jnp.arange(6, dtype=name).reshape(2, 3)
    assert _core.as_numpy(x, "x").ctypes.data == x.unsafe_buffer_pointer()
    result = arrayjit.einsum("ij,kj", x, x)
    assert result.dtype.name == name
    assert result.tolist() == [[5, 14], [14, 50]]


@pytest.mark.parametrize("name", TYPES)
def test_an_array_is_immutable_so_it_is_no_inout(name):
    with pytest.raises(arrayjit.Error, match=r"'w'.* read-only"):
        arrayjit.jit("inout w; w[i] = w[i]")(w=jnp.zeros(2, name))

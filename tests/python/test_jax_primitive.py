import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import arrayjit
from programs import KERNEL, NEAREST, PARTLY_SMOOTH, SMOOTH

jax = pytest.importorskip("jax")

import jax.numpy as jnp  # noqa: E402
from jax.test_util import check_grads  # noqa: E402

from arrayjit.jax import einsum, jit  # noqa: E402


def close(got, expected):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5, strict=True), got, expected)


def points(*batch):
    generator = np.random.default_rng(1)
    return tuple(jnp.asarray(generator.standard_normal((*batch, n, 3))) for n in (4, 5))


def plain_kernel(p, q):
    return jnp.exp(-((p[:, None] - q) ** 2).sum(2)).sum(1)


def slope(function):
    return jax.grad(lambda p, q: jnp.sin(function(p, q)).sum())


@pytest.mark.parametrize("name", ["kernel", "unused input", "loop", "routines"])
def test_first_and_second_derivatives_agree_with_differences(name):
    with jax.enable_x64():
        check_grads(jit(SMOOTH[name]), points(), order=2, modes=["rev"], eps=1e-6)


@pytest.mark.parametrize(
    ("transform", "batch"),
    [
        (lambda f: f, ()),
        (lambda f: jax.jit(slope(slope(f))), ()),
        (lambda f: jax.jacrev(f, argnums=(0, 1)), ()),
        (lambda f: slope(jax.checkpoint(f)), ()),
        (lambda f: jax.jit(jax.vmap(slope(f))), (2,)),
        (lambda f: slope(jax.vmap(f)), (2,)),
        (lambda f: jax.vmap(jax.vmap(f, (None, 0)), (1, None)), (4,)),
        (lambda f: slope(lambda p, q: jax.lax.map(lambda pair: f(*pair), (p, q))), (2,)),
        (lambda f: jax.disable_jit()(slope(f)), ()),
    ],
)
def test_transforms_agree_with_plain_jax(transform, batch):
    close(*(transform(f)(*points(*batch)) for f in (jit(KERNEL), plain_kernel)))


def test_a_vmap_is_one_call_with_no_callback():
    text = jax.jit(jax.vmap(jit(KERNEL))).lower(*points(7)).as_text()
    assert text.count("custom_call") == text.count("custom_call @arrayjit") == 1
    assert "while" not in text


def test_integer_results_have_jaxs_width_and_no_gradient():
    nearest, (p, q) = jit(NEAREST), points()
    squares = ((p[:, None] - q) ** 2).sum(2)
    close(tuple(nearest(p, q)), (squares.min(1), squares.argmin(1)))
    close(jax.grad(lambda p: nearest(p, q).gap.sum())(p), 2 * (p - q[squares.argmin(1)]))


def test_numbers_sizes_indices_and_declared_types():
    function = jit("in x: f64[N]; in gain: f32 = 2; size K = 1; index at < N; out y; y[k < K] = gain * x[at]")
    x = jnp.ones(3, jnp.bfloat16)
    assert function(x, at=0).tolist() == [2]
    gradient = jax.jit(jax.grad(lambda x, at: function(x, 0.5, K=4, at=at).sum()))(x, 1)
    assert (gradient.dtype, gradient.tolist()) == (jnp.bfloat16, [0, 2, 0])


def test_an_unused_result_is_not_differentiated():
    function, x = jit(PARTLY_SMOOTH), jnp.array([0.0, 1])
    gradient = jax.grad(lambda x: function(x).a.sum())
    assert gradient(x).tolist() == [0, 2]
    assert jax.jit(jax.vmap(gradient))(x[None]).tolist() == [[0, 2]]
    assert jax.jacrev(gradient)(x).tolist() == [[2, 0], [0, 2]]


def test_arrays_in_lists_keep_their_gradients():
    total = jit("in x; in s: f32; out y; y = sum[i, j](x[i, j] * s)")
    assert jax.grad(lambda a: total([[a, a], (a, 1)], a))(2.0) == 13


def test_a_complex_result_has_jaxs_gradient():
    wave = jit("in p, q; out y; y[i] = exp(complex(p[i, 0], p[i, 1]))")
    functions = (wave, lambda p, q: jnp.exp(p[:, 0] + 1j * p[:, 1]))
    close(*(slope(lambda p, q, f=f: ((1 + 2j) * f(p, q)).imag)(*points()) for f in functions))


def test_einsum_agrees_with_jaxs():
    p, q = points(2)
    for subscripts, other in [("bid,bjd->bij", q), ("...id,...jd", q[:1]), ("bid,bjd->", q.astype(int))]:
        functions = [lambda p, q, f=f, s=subscripts: f(s, p, q) for f in (einsum, jnp.einsum)]
        close(*((f(p, other), jax.jit(slope(f))(p, other)) for f in functions))


def test_what_cannot_be_done_is_refused_with_the_reason():
    kernel, (p, q) = jit(KERNEL), points()
    with pytest.raises(arrayjit.Error, match="'w' is an inout"):
        jit("inout w; w[i] += 1")
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jvp(kernel, (p, q), (p, q))
    with pytest.raises(arrayjit.Error, match="on cuda"):
        jax.jit(kernel).trace(p, q).lower(lowering_platforms=("cuda",))
    with pytest.raises(arrayjit.Error, match="<source>:1:"):
        kernel(p, q[0])
    with pytest.raises(arrayjit.Error, match="the size 'K' must be an int"):
        jax.jit(lambda k: jit("size K = 1; out y; y = K")(K=k))(1)
    wave = jit("in x; out y; y = exp(1j * x)")
    with pytest.raises(arrayjit.Error, match="the complex result 'y'"):
        jax.grad(jax.grad(lambda x: wave(x).real ** 2))(1.0)
    pick = jit("in x: f32[N]; index at < N; out y; y = x[at]")
    with pytest.raises(arrayjit.Error, match="the index 'at' has one value"):
        jax.vmap(lambda at: pick(p[0], at=at))(jnp.arange(2))
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="'at' is 7"):
        pick(p[0], at=7).block_until_ready()


# Each of our structs, XLA's, and their fields in pairs.
STRUCTS = {
    ("Extension", "Extension_Base"): "size struct_size type type next next",
    ("Header", "CallFrame"): "size struct_size extensions extension_start",
    ("Version", "Api_Version"): "major major_version minor minor_version",
    ("Metadata", "Metadata"): "version api_version traits traits",
    ("MetadataExtension", "Metadata_Extension"): "metadata metadata",
    ("ErrorRequest", "Error_Create_Args"): "message message code errc",
    ("Api", "Api"): "make_error XLA_FFI_Error_Create",
    ("Buffer", "Buffer"): "data data rank rank shape dims",
    ("Buffers", "Args"): "count size buffers args",
    ("Buffers", "Rets"): "count size buffers rets",
    ("Text", "ByteSpan"): "data ptr size len",
    ("Attributes", "Attrs"): "count size kinds types values attrs",
    ("Frame", "CallFrame"): "api api stage stage operands args results rets attributes attrs",
}
CONSTANTS = {
    "major_version": "API_MAJOR",
    "metadata_extension": "Extension_Metadata",
    "execute_stage": "ExecutionStage_EXECUTE",
    "invalid_argument": "Error_Code_INVALID_ARGUMENT",
    "string_attribute": "AttrType_STRING",
}


def test_the_structs_are_laid_out_as_in_jaxlibs_header():
    facts = [f"{ours} == XLA_FFI_{theirs}" for ours, theirs in CONSTANTS.items()]
    for (ours, theirs), fields in STRUCTS.items():
        for our, their in zip(fields.split()[::2], fields.split()[1::2], strict=True):
            facts.append(f"offsetof({ours}, {our}) == offsetof(XLA_FFI_{theirs}, {their})")
            facts.append(f"sizeof({ours}::{our}) == sizeof(XLA_FFI_{theirs}::{their})")
    source = '#include "xla/ffi/api/c_api.h"\n#include "xla_abi.hpp"\nusing namespace arrayjit::python::xla;\n'
    source += "".join(f"static_assert({fact});\n" for fact in facts)
    folders = ["-isystem", jax.ffi.include_dir(), "-I", Path(__file__).parents[2] / "host/python"]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", *folders, "-x", "c++", "-"]
    subprocess.run(command, input=source, text=True, check=True)

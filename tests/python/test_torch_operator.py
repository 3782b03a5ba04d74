import copy
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import arrayjit
from programs import KERNEL, NEAREST, PARTLY_SMOOTH, SMOOTH

torch = pytest.importorskip("torch")

from arrayjit import _operators  # noqa: E402
from arrayjit.torch import einsum, jit  # noqa: E402

close = torch.testing.assert_close


def points(*batch, dtype=torch.float64):
    generator = torch.Generator().manual_seed(1)
    return tuple(torch.randn(*batch, n, 3, generator=generator).to(dtype).requires_grad_() for n in (4, 5))


def plain_kernel(p, q):
    return (-((p[:, None] - q) ** 2).sum(2)).exp().sum(1)


def last_result(source):
    function = jit(source)
    return lambda p, q: result[-1] if isinstance(result := function(p, q), tuple) else result


@pytest.mark.parametrize("name", SMOOTH)
def test_first_and_second_derivatives_agree_with_differences(name):
    function = jit(SMOOTH[name])
    assert torch.autograd.gradcheck(function, points())
    assert torch.autograd.gradgradcheck(function, points())


@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize("axes", [(0, 0), (0, None), (None, 0)])
def test_vmap_agrees_with_a_loop_inside_and_outside_a_gradient(name, axes):
    function = last_result(SMOOTH[name])
    p, q = (x if axis == 0 else x[0] for x, axis in zip(points(3), axes, strict=True))
    calls = list(zip(p.expand(3, 4, 3), q.expand(3, 5, 3), strict=True))
    mapped, looped = torch.vmap(function, axes)(p, q), torch.stack([function(*call) for call in calls])
    close(mapped, looped)
    close(*(torch.autograd.grad(y.sin().sum(), (p, q)) for y in (mapped, looped)))
    slope = torch.func.grad(lambda p, q: function(p, q).sin().sum(), argnums=1)
    close(torch.vmap(slope, axes)(p, q), torch.stack([slope(*call) for call in calls]))


def test_nested_vmaps_are_one_call(monkeypatch):
    calls = []
    run = _operators.Operator.__call__
    monkeypatch.setattr(_operators.Operator, "__call__", lambda *given: calls.append(1) or run(*given))
    p, q = points(6)
    mapped = (torch.vmap(torch.vmap(f, (None, 2)), (0, None)) for f in (jit(KERNEL), plain_kernel))
    close(*(f(p, q.movedim(0, 2)) for f in mapped))
    assert len(calls) == 1


def test_vmap_runs_each_while_for_its_own_rounds():
    halvings = jit("in x; out n; n = 0; v = x; while v > 1 { v /= 2; n += 1 }")
    assert torch.vmap(halvings)(torch.tensor([1.0, 9, 4])).tolist() == [0, 4, 2]


def test_third_derivatives_and_jacobians():
    p, q = points()
    close(*(torch.func.jacrev(torch.func.jacrev(torch.func.jacrev(f)))(p, q) for f in (jit(KERNEL), plain_kernel)))


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_compiled_graph_has_no_break(backend):
    nearest = jit(NEAREST)

    def loss(p, q):
        found = nearest(p, q=2 * q)
        return (found.gap * found.at).sum() + einsum("id,jd->", p, q)

    compiled = torch.compile(loss, fullgraph=True, backend=backend)
    p, q = points()
    for rows in (4, 3):
        close(*(torch.autograd.grad(f(p[:rows], q), (p, q)) for f in (compiled, loss)))


def test_an_exported_program_runs_in_another_process(tmp_path):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.kernel = pickle.loads(pickle.dumps(jit(KERNEL)))

        def forward(self, p, q):
            return self.kernel(p, q)

    model = copy.deepcopy(Model())
    torch.export.save(torch.export.export(model, (torch.zeros(4, 3), torch.zeros(5, 3))), tmp_path / "model.pt2")
    script = """import torch, arrayjit.torch
assert torch.export.load("model.pt2").module()(torch.ones(4, 3), torch.ones(5, 3)).tolist() == [5] * 4"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("source", [KERNEL, NEAREST])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_operator_passes_opcheck(source, dtype):
    call, operands = _operators.match_arguments(jit(source)._program, points(dtype=dtype), {})
    assert set(torch.library.opcheck(torch.ops.arrayjit.call, (call.key, operands)).values()) == {"SUCCESS"}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn, torch.complex64, torch.bool])
def test_tensors_cross_with_no_copy(dtype, monkeypatch):
    seen = []
    run = _operators.Operator.__call__

    def spy(call, arrays):
        seen.extend(arrays)
        seen.extend(run(call, seen))
        return seen[1:]

    monkeypatch.setattr(_operators.Operator, "__call__", spy)
    x = torch.arange(6.0).to(dtype)[::2]
    y = jit("in x; out y; y[i] = x[i]")(x)
    assert [array.ctypes.data for array in seen] == [x.data_ptr(), y.data_ptr()]
    assert (y.dtype, y.tolist()) == (dtype, x.tolist())


def test_numbers_sizes_and_indices():
    function = jit("in x, gain; in shift: f64 = 0; size K = 1; index at < 3; out y; y[k < K] = gain * x[at] + shift")
    x = torch.ones(3, requires_grad=True)
    y = function(x, 0.5, 0.1, K=2, at=1)
    assert y.tolist() == [0.6] * 2
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [0, 1, 0]
    assert list(inspect.signature(function).parameters) == ["x", "gain", "shift", "K", "at"]
    scale = jit("in x, d_y; out y; y[i] = d_y * x[i]")  # A name that `vjp` would refuse.
    assert scale(x, 0.1).dtype == torch.float32
    assert torch.autograd.grad(scale(x.double(), 0.1).sum(), x)[0][0] == torch.tensor(0.1)
    assert scale(x.to("meta"), 0.1).shape == (3,)


def test_an_unused_result_is_not_differentiated():
    function = jit(PARTLY_SMOOTH)

    def loss(x):
        return function(x).a.sum()

    x = torch.tensor([0.0, 1], requires_grad=True)
    for f in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager")):
        assert torch.autograd.grad(f(x), x)[0].tolist() == [0, 2]
    assert torch.vmap(torch.func.grad(loss))(x[None]).tolist() == [[0, 2]]
    assert torch.autograd.functional.hessian(loss, x).tolist() == [[2, 0], [0, 2]]


def test_tensors_in_lists_keep_their_gradients():
    total = jit("in x; in s: f32; out y; y = sum[i, j](x[i, j] * s)")

    def loss(a):
        return total([[a, a], (a, 1)], a)

    a = torch.tensor(2.0, requires_grad=True)
    for f in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager")):
        assert torch.autograd.grad(f(a), a)[0] == 13
    assert torch.func.grad(loss)(a) == 13
    assert total([[a.double(), 0.1]], 1).item() == 2.1
    with pytest.raises(arrayjit.Error, match="'x'"):
        total([[a, a], a], a)


@pytest.mark.parametrize("declared", ["", ": f64"])
def test_a_compiled_graph_takes_new_indices_and_floats(declared):
    pick = jit(f"in x: f32[N]; in gain{declared}; index at < N; out y; y = gain * x[at]")

    def function(x, gain, at):
        return pick(x, gain, at=at)

    torch.compiler.reset()
    compiled, x = torch.compile(function, fullgraph=True, backend="aot_eager"), torch.arange(12.0)
    for at in range(12):  # More than PyTorch would compile.
        close(compiled(x, at / 7, at), function(x, at / 7, at), rtol=0, atol=0)


def test_a_complex_result_has_pytorchs_gradient():
    assert torch.autograd.gradcheck(jit("in p, q; out y; y[i] = exp(complex(p[i, 0], q[0, 0] * p[i, 1]))"), points())


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,kj", [(2, 3), (4, 3)]),
        ("...ij,...jk->...ik", [(5, 1, 2, 3), (4, 3, 1)]),
        ("ii,ij,jk->k", [(2, 2), (2, 3), (3, 4)]),
        ("ab,cd,d->", [(2, 3), (4, 2), (2,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
        (",i", [(), (1,)]),
    ],
)
def test_einsum_agrees_with_pytorchs(subscripts, shapes):
    operands = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    ours, theirs = einsum(subscripts, *operands), torch.einsum(subscripts, *operands)
    close(ours, theirs)
    close(*(torch.autograd.grad(y.sin().sum(), operands) for y in (ours, theirs)))


def test_einsum_keeps_bf16_and_promotes_as_pytorch_does():
    p, q = points(dtype=torch.bfloat16)
    close(*(torch.autograd.grad(y.sum(), p) for y in (einsum("ij,kj", p, q), p @ q.T)))
    assert einsum("ij,kj", p, q.long()).dtype == torch.bfloat16


def with_tangent(function, p, q):
    with torch.autograd.forward_ad.dual_level():
        return function(torch.autograd.forward_ad.make_dual(p.detach(), p.detach()), q.detach())


def bare(p, q):
    """The operator alone, as an exported graph has it."""
    call, operands = _operators.match_arguments(jit(KERNEL)._program, (p, q), {})
    return torch.ops.arrayjit.call(call.key, operands)[0]


def test_the_bare_operator_has_a_gradient_and_a_vmap():
    p, q = points(2)
    close(*(torch.autograd.grad(torch.vmap(f)(p, q).sum(), (p, q)) for f in (bare, plain_kernel)))


def test_results_are_traced_on_the_gpu_of_their_operands():
    with torch._subclasses.FakeTensorMode():
        y = jit("in x; in gain: f32; out y; y[i] = gain * x[i]")(torch.empty(5, device="cuda:1"), torch.empty(()))
    assert (y.device, y.shape) == (torch.device("cuda:1"), (5,))


def on_a_gpu(function, p, q):
    with torch._subclasses.FakeTensorMode():
        return function(torch.empty(4, 3), torch.empty(5, 3, device="cuda"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, p, q: jit("inout w; w[i] += 1"), "'w' is an inout"),
        (with_tangent, "only reverse mode"),
        (lambda f, p, q: torch.func.jacfwd(f)(p, q), "only reverse mode"),
        (lambda f, p, q: with_tangent(bare, p, q), "only reverse mode"),
        (lambda f, p, q: torch.func.jacfwd(bare)(p, q), "exported graph"),
        (on_a_gpu, "'q' is on cuda"),
        (lambda f, p, q: f(p.to_sparse(), q), "'p' is a sparse"),
        (lambda f, p, q: f(p, "text"), "'q'"),
        (lambda f, p, q: f(p), "'q'"),
        (lambda f, p, q: f(p, q, q), "too many"),
        (lambda f, p, q: f(p, p=q), "'p' is given both"),
        (lambda f, p, q: f(p, r=q), "declares no 'r'"),
        (lambda f, p, q: f(p, q, y=q), "'y' is an out"),
        (lambda f, p, q: jit("in z; out y; y = abs(z)")(1j * p[0, 0]).backward(), "z is c128"),
        (lambda f, p, q: jit("in x; out y; y = x; while y < 9 { y = exp(y) }")(p[0, 0]).backward(), "'while'"),
        (lambda f, p, q: torch.autograd.gradgradcheck(jit("in x; out y; y = exp(1j * x)"), p[0, 0]), "result 'y'"),
        (lambda f, p, q: torch.autograd.functional.hessian(lambda p: f(p, q).sum(), p, vectorize=True), "jacrev"),
        (lambda f, p, q: einsum("ij,jk", p, q), "einsum"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(call, message):
    with pytest.raises(arrayjit.Error, match=message):
        call(jit(KERNEL), *points())


def test_forward_mode_is_refused_in_a_compiled_graph_too():
    kernel = jit(KERNEL)
    p, q = (x.detach() for x in points())
    compiled = torch.compile(lambda p: torch.func.jvp(lambda p: kernel(p, q), (p,), (p,)), backend="aot_eager")
    with pytest.raises(Exception, match="only reverse mode"):
        compiled(p)


def test_the_example_trains_as_plain_pytorch_does():
    script = Path(__file__).parents[2] / "examples/pytorch/train.py"
    printed = subprocess.check_output([sys.executable, script, "--points=256", "--steps=40"], text=True)
    (first, last), plain = ([float(word) for word in line.split()[1:3]] for line in printed.splitlines()[1:])
    assert last < first / 2
    assert [first, last] == pytest.approx(plain, rel=0.01)

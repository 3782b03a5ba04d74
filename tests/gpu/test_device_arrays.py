"""Arrays that are on the GPU already, for each plugin in ARRAYJIT_TEST_BACKENDS, on a real driver or a stand-in."""

import contextlib
import os
import subprocess
import sys

import numpy as np
import pytest

import arrayjit
from arrayjit import _jit, _operators
from foreign import Library

SCALE = "in x; in gain: f32 = 2; out y\ny[i, j] = gain * x[i, j]"
REVERSE = "in x: f32[N]; out y: f32[N]\ny[i] = x[N - 1 - i]"
BUMP = "inout w: f32[N]; in x: f32[N]\nw[i] += x[N - 1 - i]"


@pytest.fixture(params=os.environ["ARRAYJIT_TEST_BACKENDS"].split())
def gpu(request):
    arrayjit.jit(SCALE, backend=request.param)  # It loads the driver.
    with contextlib.closing(Library(request.param)) as library:
        yield library
    for cache in (_operators.operator_for, _jit._restore_function):  # The stand-ins look for leaks at exit.
        cache.cache_clear()


def jit(source, gpu):
    return arrayjit.jit(source, backend=gpu.plugin)


@pytest.mark.parametrize("scheduler", ["sync", "multicore", "pipes", "native"])
def test_a_call_comes_after_the_owners_stream_and_leaves_its_result_on_the_device(gpu, scheduler):
    y = arrayjit.jit(SCALE, backend=f"{scheduler}_{gpu.plugin}")(gpu.array([[1, 2, 3]]))
    assert repr(y) == f"<arrayjit.DeviceArray f32[1, 3] on {gpu.plugin}:0>"
    assert y.to_host().tolist() == gpu.start_copy(y).tolist() == [[2, 4, 6]]


def test_a_result_goes_into_the_next_call_and_outlives_its_function(gpu):
    y = jit(SCALE, gpu)(jit(SCALE, gpu)(gpu.array([[1, 2, 3]])), 5)
    assert (y.shape, y.dtype, y.to_host().tolist()) == ((1, 3), np.float32, [[10, 20, 30]])
    with pytest.raises(arrayjit.Error, match=r"copy it with to_host\(\)"):
        np.asarray(y)


def test_a_result_is_not_reused_while_another_stream_has_yet_to_read_it(gpu):
    scale = jit(SCALE, gpu)
    first = gpu.start_copy(scale(gpu.array([[1, 2, 3]])))
    assert scale(np.float32([[7, 8, 9]])).tolist() == [[14, 16, 18]]
    assert first.tolist() == [[2, 4, 6]]


def test_a_result_that_comes_back_is_not_written_before_its_borrower_has_read_it(gpu):
    y = jit(REVERSE, gpu)(gpu.array([1, 2, 3]))
    bump = jit(BUMP, gpu)
    bump(y, y)  # Compiling and loading are now behind us.
    with_it = y.__dlpack__(stream=gpu.stream, max_version=(1, 0))
    before = gpu.start_copy(y)
    bump(y, y)
    del with_it
    assert (before.tolist(), y.to_host().tolist()) == ([4, 4, 4], [8, 8, 8])


def test_given_arrays_are_written_where_they_lie_and_none_is_copied(gpu):
    count = 1 << 19
    x, y = gpu.array(np.arange(count)), gpu.array(np.zeros(count))
    before = gpu.free_bytes()
    reverse = jit(REVERSE, gpu)
    assert reverse(x, y=y) is y
    assert y.tolist() == list(reversed(range(count)))
    if "STAND_IN_ORDER" in os.environ:  # A real driver takes memory for code too.
        assert gpu.free_bytes() == before


def test_an_input_may_overlap_what_is_written(gpu):
    x = gpu.array(np.arange(3000))
    assert jit(REVERSE, gpu)(x, y=x).tolist() == list(reversed(range(3000)))
    assert jit(BUMP, gpu)(x, x).tolist() == [2999] * 3000


def test_host_arrays_go_with_those_on_the_device(gpu):
    bump, w = jit(BUMP, gpu), np.float32([1, 2])
    assert bump(gpu.array([1, 2]), [10, 20]).tolist() == [21, 12]
    assert bump(w, gpu.array([10, 20])) is w
    assert w.tolist() == [21, 12]


def test_sizes_indices_and_scalars_may_be_on_the_device(gpu):
    ramp = jit("index k < 9; in gain: f32; out y: f32[N]\ny[i] = gain * (i + k)", gpu)
    y = ramp(N=gpu.array(2, np.int32), k=gpu.array(3, np.int64), gain=gpu.array(0.5, np.float64))
    assert y.to_host().tolist() == [1.5, 2]


@pytest.mark.parametrize(
    "view",
    [np.transpose, lambda x: x[1:], lambda x: x[::-1, 1::2], lambda x: np.broadcast_to(x[1], (2, 4)), lambda x: x[:0]],
)
def test_an_input_may_have_any_strides(gpu, view):
    x = np.arange(12).reshape(3, 4)
    assert jit(SCALE, gpu)(gpu.array(x).view(view)).to_host().tolist() == (2 * view(x)).tolist()


def test_what_cannot_be_used_is_named_and_the_function_goes_on(gpu, tmp_path):
    reverse, x = jit(REVERSE, gpu), gpu.array([1, 2, 3, 4])
    pick = jit("in x; in at: i32[N]; out y\ny[i] = x[at[i]]", gpu)
    refusals = {
        "'x'.* it is f64, not f32": lambda: reverse(gpu.array([1], np.float64)),
        "'y'.* must be contiguous": lambda: reverse([1, 2], y=x.view(lambda x: x[::2])),
        "'y'.* read-only": lambda: reverse(x, y=x.view(lambda x: np.broadcast_to(x, 4))),
        r"'y'.* f32\[4\], not f32\[1\]": lambda: reverse([1], y=x),
        "'x'.* aligned": lambda: reverse(x.view(lambda x: x.view(np.uint8)[1:5].view(np.float32))),
        "'x'.* only a plain call": lambda: reverse.bind(x),
        "subscript 4 is out of range": lambda: pick(x, gpu.array([4], np.int32)),
    }
    if gpu.plugin == "cuda":
        (config := tmp_path / "own.yaml").write_text("plugins: [{name: cuda, options: {context: own}}]")
        refusals["'x'.*'context: own'"] = lambda: arrayjit.jit(REVERSE, backend="cuda", config=config)(x)
    for message, call in refusals.items():
        with pytest.raises(arrayjit.Error, match=message):
            call()
    assert pick(x, gpu.array([3], np.int32)).to_host().tolist() == [4]
    y = reverse(x)
    with pytest.raises(arrayjit.Error, match=r"'x'.* copy it to the CPU"):
        arrayjit.jit(REVERSE, backend="tcc")(y)
    gpu.device = (gpu.device[0], 1)
    with pytest.raises(arrayjit.Error, match=f"'x': it is on {gpu.plugin}:1, but .* on {gpu.plugin}:0"):
        reverse(x)


def test_plain_calls_keep_their_memory_and_take_no_more(gpu):
    reverse, x = jit(REVERSE, gpu), np.ones(1 << 19, np.float32)
    reverse(x)
    kept = gpu.free_bytes()
    reverse(x)
    assert gpu.free_bytes() == kept
    del reverse
    assert gpu.free_bytes() >= kept + 2 * x.nbytes


def test_a_device_runs_with_ptx_in_the_cache(gpu, tmp_path):
    if gpu.plugin != "cuda":
        pytest.skip("only CUDA has PTX")
    (program := tmp_path / "p.aj").write_text("out y: i32[3]\ny[i] = 7 * i")
    subprocess.run([sys.executable, "-m", "arrayjit", "compile", program, "--arch", "compute_75"], check=True)
    assert jit(program, gpu)().tolist() == [0, 7, 14]


def test_pytorchs_operator_runs_where_its_tensors_are(gpu, monkeypatch):
    """With the other library's arrays for tensors, so that any build of PyTorch will do."""
    torch = pytest.importorskip("torch")
    from arrayjit import torch as operator

    def as_tensor(array):
        vars(array).update(is_cpu=False, device=torch.device("cuda:0"), dtype=torch.float32)
        vars(array).update(shape=array.layout.shape, ndim=array.layout.ndim)
        vars(array).update(dict.fromkeys(["detach", "resolve_conj", "resolve_neg", "contiguous"], lambda: array))
        return array

    monkeypatch.setattr(torch, "empty", lambda shape, **_: as_tensor(gpu.empty(shape, np.float32)))
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.version, "hip", "5" if gpu.is_hip else None)
    key = _operators.match_arguments(operator.jit(SCALE)._program, [None, None], {})[0].key
    (y,) = operator._run(key, [as_tensor(gpu.array([[1, 2]])), torch.tensor(3.0)])
    assert y.tolist() == [[3, 6]]


def test_cuda_tensors_are_differentiated_on_a_side_stream(gpu):
    torch = pytest.importorskip("torch")
    if "STAND_IN_ORDER" in os.environ or not torch.cuda.is_available() or bool(torch.version.hip) != gpu.is_hip:
        pytest.skip("it needs a real GPU, and a PyTorch that was built for it")
    from arrayjit.torch import einsum

    with torch.cuda.stream(torch.cuda.Stream()):
        a, b = (torch.randn(512, 512, dtype=torch.float64, device="cuda", requires_grad=True) for _ in range(2))
        ours, theirs = (product("ij,kj->ik", (a @ a).T, b) for product in (einsum, torch.einsum))
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), (a, b)) for y in (ours, theirs)))

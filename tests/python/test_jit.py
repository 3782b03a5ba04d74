import array
import pickle
import re
import sys
import types
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import arrayjit

SCALE = "in x: f32[N]; in gain: f32 = 2; out y; y[i] = gain * x[i]"
COPY = "in x; out y; y[i] = x[i]"
BUMP = "inout w; w[i] += 1"
EXTREMES = "in x; out low, high; low = min[i](x[i]); high = max[i](x[i])"

TYPES = ["?", "i1", "i2", "i4", "i8", "q", "u1", "u2", "u4", "u8", "Q", "f2", "f4", "f8", "c8", "c16"]
TYPES += [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn]


def jit(source):
    return arrayjit.jit(source, backend="tcc")


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


class OldDLPack:
    def __init__(self, array):
        self.__dlpack__ = lambda: array.__dlpack__()


class CopyingDLPack:
    def __init__(self, array):
        self.__dlpack__ = lambda **options: array.__dlpack__(**options, copy=True)


MASKED = np.ma.array([1, 2], mask=[0, 1])


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("backend", ["cc", "sync_tcc", "multicore_tcc", "tiered"])
def test_one_result_is_an_array(backend):
    y = arrayjit.jit(SCALE, backend=backend)(x=np.float32([1, 2, 3]), gain=0.5)
    assert type(y) is np.ndarray
    assert y.dtype == np.float32
    assert y.tolist() == [0.5, 1, 1.5]


def test_complex_data_comes_from_numbers_lists_and_arrays_of_any_layout():
    shift = jit("in x: c64[N]; in s: c64; out y; y[i] = x[i] + s")
    assert shift(x=[1, 2j], s=1 - 1j).tolist() == [2 - 1j, 1 + 1j]
    z = np.arange(6001, dtype="f4")[1:].view("c8")  # Aligned only as its parts are.
    for x in (z, z[::-2], z.real, z.astype(">c8"), z.astype("c16")[::2], OnlyDLPack(z), memoryview(z)):
        expected = (z if isinstance(x, OnlyDLPack) else np.asarray(x)) + 1j
        np.testing.assert_array_equal(shift(x=x, s=np.complex64(1j)), expected.astype("c8"), strict=True)
    assert jit(BUMP)(w=z) is z
    assert z[:2].tolist() == [2 + 2j, 4 + 4j]


def test_f8e4m3_rounds_and_overflows_as_in_ml_dtypes():
    x = np.arange(1 << 16, dtype="u2").view("f2")
    with np.errstate(invalid="ignore"):
        expected = x.astype("f4").astype(ml_dtypes.float8_e4m3fn)
    y, back = jit("in x; out y: f8e4m3[65536]; out back; y[i] = x[i]; back[i] = f32(y[i])")(x=x)
    np.testing.assert_array_equal(y.view("u1") & 0x7F, expected.view("u1") & 0x7F)
    np.testing.assert_array_equal(back, expected.astype("f4"))


def test_the_backend_is_the_one_asked_for():
    assert arrayjit.jit(SCALE, backend="sync_tcc").backend == "sync_tcc"
    assert {"cc", "tcc"} <= set(arrayjit.backends())


def test_a_config_file_chooses_the_backend(tmp_path):
    (tmp_path / "config.yaml").write_text("default: pipes_tcc")
    assert arrayjit.jit(SCALE, config=tmp_path / "config.yaml").backend == "pipes_tcc"


def test_several_results_are_a_named_tuple_in_the_order_declared():
    results = jit(EXTREMES)(x=[3, 1, 2])
    assert results._fields == ("low", "high")
    assert (results.low, results.high) == tuple(results) == (1, 3)


def test_names_may_be_ones_that_python_uses():
    assert jit("in self; out lambda, _x; lambda = self; _x = self + 1")(self=1) == (1, 2)
    assert jit("out \u00b5, \u03bc; \u00b5 = 1; \u03bc = 2")() == (1, 2)


def test_results_are_not_copied_and_outlive_the_function():
    scale = jit(SCALE)
    first, second = scale(x=[1]), scale(x=[2])
    del scale
    assert not first.flags.owndata
    first += 1
    assert (first[0], second[0]) == (3, 4)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_goes_there_and_back(dtype):
    x = np.array([0, 1, 3]).astype(dtype)
    y = jit(COPY)(x=x)
    assert y.dtype == x.dtype
    assert y.tobytes() == x.tobytes()


@pytest.mark.parametrize(
    "x",
    [
        np.arange(9.0)[::-2],
        np.arange(3, dtype=">i4"),
        np.broadcast_to(np.float32(7), 4),
        np.array([(1, 2.5), (3, 4.5)], "u1,f4")["f1"],
        np.zeros(0),
        array.array("h", [1, 2]),
        memoryview(b"ab"),
        [1.5, 2],
    ],
    ids=["reversed", "big-endian", "broadcast", "field", "empty", "array", "memoryview", "list"],
)
def test_any_layout_is_read(x):
    assert jit(COPY)(x=x).tolist() == list(x)


def test_numbers_give_scalars_sizes_and_indices():
    ramp = jit("index k < N; in step: f32; in up: bool; out y: f32[N]; y[i] = where(up, i * step + k, 0)")
    assert ramp(N=3, k=1, step=2, up=True).tolist() == [1, 3, 5]
    assert ramp(N=np.int32(2), k=np.uint8(0), step=np.float64(0.5), up=np.True_).tolist() == [0, 0.5]
    assert jit("in n: u64; out m; m = n")(n=2**64 - 1) == 2**64 - 1
    keys = [[2**63 + 1, 1], [np.int8(2), 2**64 - 1]]
    assert jit("in x; out y; y[i, j] = x[i, j]")(x=keys).tolist() == keys


def test_an_inout_is_updated_in_place_and_returned():
    w = np.zeros(4, np.float32)
    assert jit(BUMP)(w=w) is w
    jit(BUMP)(w=w[::2])
    assert w.tolist() == [2, 1, 2, 1]


@pytest.mark.parametrize("wrap", [memoryview, OnlyDLPack])
def test_buffers_and_dlpack_share_their_memory(wrap):
    w = np.zeros(4, np.int32)
    assert np.shares_memory(jit(BUMP)(w=wrap(w[1::2])), w)
    assert w.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (SCALE, {"x": "text"}, "'x'.* not str"),
        (SCALE, {"x": None}, "'x'.* not NoneType"),
        (SCALE, {"x": np.zeros(2, complex)}, "'x'.* complex"),
        (SCALE, {"x": [1], "gain": 2j}, "'gain'.* complex"),
        (SCALE, {"x": np.zeros(2, np.clongdouble)}, "'x'.* no type"),
        ("in s: f8e4m3 = 500; out y; y = s", {}, "default of s is 500, which f8e4m3 cannot hold"),
        ("in s: f8e4m3 = inf; out y; y = s", {}, "default of s is inf, which f8e4m3 cannot hold"),
        (COPY, {"x": [1j, 2**53 + 1]}, "'x'.* would round"),
        (SCALE, {"x": [[1], [2, 3]]}, "'x'"),
        (SCALE, {"x": [1e300]}, "'x'"),
        (SCALE, {"x": [2**63, -1]}, "'x'.* neither i64 nor u64"),
        (SCALE, {"x": np.ma.array([1, 2], mask=[0, 1])}, "'x'.* masked"),
        (COPY, {"x": [MASKED, MASKED]}, "'x'.* masked"),
        (COPY, {"x": deque([([1, 2], MASKED)])}, "'x'.* masked"),
        (COPY, {"x": types.SimpleNamespace(__array__=lambda *_, **__: MASKED)}, "'x'.* masked"),
        (COPY, {"x": [2**53 + 1, 1.0]}, "'x'.* 9007199254740993, which f64 would round"),
        (COPY, {"x": [np.int64([-(2**53) - 1]), [0.5]]}, "'x'.* -9007199254740993"),
        ("in x: i64[N]; out y; y = x[0]", {"x": [2**53 + 1, 1.0]}, "'x'.* would round"),
        (SCALE, {"x": np.zeros((2, 2))}, r"\bx\b"),
        (SCALE, {"x": [1], "gain": [1, 2]}, r"\bgain\b"),
        (SCALE, {"x": [1], "gain": 2**64}, "'gain'.* 64 bits"),
        (SCALE, {"x": [1], "gian": 1}, "'gian'.*'gain'"),
        (SCALE, {"x": [1], "y": [1]}, "'y'.* would have to be copied"),
        (SCALE, {}, "'x'"),
        (BUMP, {"w": read_only(np.zeros(2))}, "'w'.* read-only"),
        (BUMP, {"w": OnlyDLPack(read_only(np.zeros(2)))}, "'w'.* read-only"),
        (BUMP, {"w": OldDLPack(np.zeros(2))}, "'w'.* too old to say"),
        (BUMP, {"w": CopyingDLPack(np.zeros(2))}, "'w'.* gives a copy"),
        (BUMP, {"w": memoryview(bytes(8)).cast("f")}, "'w'.* read-only"),
        (BUMP, {"w": [1, 2]}, "'w'.* list would have to be copied"),
        (BUMP, {"w": np.zeros(2, ">f4")}, "'w'.* would have to be copied, since its byte order"),
        (BUMP, {"w": np.zeros(2, "f4, i1")["f0"]}, "'w'.* would have to be copied, since its strides"),
        (SCALE, {"x": np.broadcast_to(np.zeros(1, ">f4"), 1 << 58)}, "'x': out of memory"),
        ("inout w: f32[N]; w[i] += 1", {"w": np.zeros(2)}, "'w'.* f64, not f32"),
    ],
)
def test_a_bad_argument_is_named(source, arguments, message):
    with pytest.raises(arrayjit.Error, match=message):
        jit(source)(**arguments)


def test_an_inout_with_only_an_array_method_must_give_its_own_memory():
    class Table:
        def __init__(self, give):
            self.__array__ = lambda *_, **__: give()

    w = np.zeros(2)
    jit(BUMP)(w=Table(lambda: w))
    assert w.tolist() == [1, 1]
    with pytest.raises(arrayjit.Error, match="does not share its memory"):
        jit(BUMP)(w=Table(lambda: w.copy().T))


@pytest.mark.parametrize("wrap", [OldDLPack, CopyingDLPack])
def test_an_old_or_copied_dlpack_is_read_but_not_written(wrap):
    x = np.ones(2)
    assert jit(COPY)(x=wrap(x)).tolist() == [1, 1]
    with pytest.raises(arrayjit.Error, match="out: it is updated in place"):
        arrayjit.einsum("i->i", [5.0, 5.0], out=wrap(x), backend="tcc")
    assert x.tolist() == [1, 1]


def test_a_list_that_loses_nothing_is_taken():
    for x in (
        [2**60, 0.5],
        [ml_dtypes.bfloat16(1.5), 3],
        [np.uint64(2**60 + 1), -1],
        [np.int64(1), np.uint64(2**63 + 1)],
    ):
        assert jit(COPY)(x=x).tolist() == x
    rows = [np.int64([2**60 + 1]), np.ma.array([3], np.uint64)]
    assert jit("in x; out y; y[i] = x[i, 0]")(x=rows).tolist() == [2**60 + 1, 3]
    assert jit(SCALE)(x=[2**53 + 1, 0.5]).tolist() == [2**54, 1]


@pytest.mark.parametrize("wrap", [OnlyDLPack, OldDLPack])
def test_every_write_to_a_tensor_advances_its_version(wrap, monkeypatch):
    class Tensor(wrap):
        """As much of PyTorch's as arrayjit uses."""

        def __init__(self, array):
            super().__init__(array)
            self._version, self.nbytes, self.numpy = 0, array.nbytes, array.view
            self.is_inference = lambda: False
            self.untyped_storage = lambda: types.SimpleNamespace(nbytes=lambda: array.nbytes)

        def increment_version(self):
            self._version += 1

        def unpack_dual(self):
            return types.SimpleNamespace(tangent=None)

    torch = types.SimpleNamespace(Tensor=Tensor, autograd=types.SimpleNamespace(graph=Tensor, forward_ad=Tensor))
    monkeypatch.setitem(sys.modules, "torch", torch)
    w = Tensor(np.zeros(2))

    def writes(work):
        before = w._version
        work()
        return w._version > before

    assert not writes(lambda: jit(COPY)(x=w))
    assert writes(lambda: arrayjit.einsum("i->i", [1.0, 2.0], out=w, backend="tcc"))
    assert writes(lambda: jit(BUMP)(w=w))
    model = jit(BUMP).bind(w=w)
    assert all(writes(work) for work in [lambda: model.run("main"), model.wait] * 2)
    assert not writes(model.wait)
    assert w.numpy().tolist() == [4, 5]


def test_sizes_need_names():
    with pytest.raises(arrayjit.Error, match="by name"):
        jit(SCALE)([1], 2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": None}, "source must be a str"),
        ({"source": "\ud800"}, "source is not valid Unicode"),
        ({"source": "out y; y = ("}, "<source>:1:"),
        ({"backend": "ttc"}, "ttc"),
        ({"backend": 1}, "backend must be a str"),
        ({"threads": 0}, "threads must be from 1"),
        ({"threads": 1.5}, "threads must be an int"),
        ({"config": 1}, "config must be a path"),
        ({"config": "missing\udcff.yaml"}, "missing"),
    ],
)
def test_a_bad_option_is_named(arguments, message):
    with pytest.raises(arrayjit.Error, match=message):
        arrayjit.jit(**{"source": SCALE, **arguments})


def test_explain_needs_only_sizes():
    assert "1234" in jit(SCALE).explain(N=1234)


def test_functions_results_and_errors_pickle():
    extremes = pickle.loads(pickle.dumps(arrayjit.jit(EXTREMES, backend="sync_tcc")))
    assert extremes.backend == "sync_tcc"
    assert pickle.loads(pickle.dumps(extremes(x=[3, 1, 2]))).high == 3
    assert type(pickle.loads(pickle.dumps(arrayjit.Error("cause")))) is arrayjit.Error


def test_pickles_of_the_first_release_still_open():
    function = b"carrayjit._jit\n_restore_function\n(Vin x; out y; y[i] = -x[i]\nVsync_tcc\nI1\nNtR."
    assert pickle.loads(function)(x=[1, 2]).tolist() == [-1, -2]
    results = b"carrayjit._jit\n_restore_results\n((Vlow\nVhigh\nt(I1\nI3\nttR."
    assert pickle.loads(results)._asdict() == {"low": 1, "high": 3}


def test_a_pickle_finds_its_config_from_another_folder(tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_text("default: [pipes_tcc]")
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(arrayjit.jit(SCALE, config="mine.yaml"))
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).backend == "pipes_tcc"


@pytest.mark.parametrize("backend", ["sync_tcc", "multicore_tcc"])
def test_a_warm_call_keeps_nothing_of_the_one_before(backend):
    count = arrayjit.jit("in k: i32[N]; in by: i32 = 1; out h: i32[M]; h[k[i]] += by", backend=backend)
    keys = np.int32([0, 2, 0, 1])
    strided = np.broadcast_to(keys[::2], 2)  # Read-only, so that its dense copy may be shared.
    results = [count(k=strided, by=5, M=3)]
    with pytest.raises(arrayjit.Error, match="3"):
        count(k=np.int32([1, 3]), by=5, M=3)
    keys[0] = 2
    results += [count(k=strided, by=2, M=3), count(k=strided, M=3), count(k=strided, M=4), count(k=keys[:2], M=4)]
    assert [h.tolist() for h in results] == [[10, 0, 0], [2, 0, 2], [1, 0, 1], [1, 0, 1, 0], [0, 0, 2, 0]]


def test_many_threads_call_one_function():
    scale = jit(SCALE)
    with ThreadPoolExecutor(8) as pool:
        totals = pool.map(lambda n: scale(x=np.ones(n % 5), gain=n).sum(), range(400))
    assert list(totals) == [n % 5 * n for n in range(400)]


def test_the_manuals_examples():
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)
    assert (names["y"].tolist(), names["z"].shape, names["w"].tolist()) == ([0.5, 1, 1.5], (3, 3), [4, 2])

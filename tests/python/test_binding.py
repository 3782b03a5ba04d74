import array
import pickle
import resource
import weakref

import numpy as np
import pytest

import arrayjit

DESCENT = """
in targets: f32[S, N]; in rate: f32 = 0.5; index step < S
inout w: f32[N]; out g
routine gradient {
  g[i] = w[i] - targets[step, i]
}
routine update {
  w[i] -= rate * g[i]
}
"""


@pytest.fixture(params=["sync_tcc", "multicore_tcc"])
def descent(request):
    return arrayjit.jit(DESCENT, backend=request.param)


def test_routines_run_by_name_with_indices_and_scalars(descent):
    w = np.zeros(2, np.float32)
    model = descent.bind(targets=[[8, 8], [4, 0]], w=w)
    assert model.routines == ["gradient", "update"]
    for step in range(2):
        model.run("gradient", step=step)
        model.run("update")
    results = model.results()
    assert results.w.tolist() == [4, 2]
    assert (w.tolist(), results.g.tolist()) == ([4, 2], [0, 4])
    model.run("update", rate=1)
    assert model.results().w.tolist() == [4, -2]


@pytest.mark.parametrize("wrong", [{"step": 7, "rate": 5}, {"step": 1, "rate": 5, "unknown": 0}])
def test_a_refused_run_changes_nothing(wrong):
    model = arrayjit.jit("inout w: f32[N]; in rate: f32; index step < N; w[step] += rate", backend="tcc")
    bound = model.bind(w=np.zeros(2, np.float32), rate=2, step=0)
    with pytest.raises(arrayjit.Error):
        bound.run("main", **wrong)
    bound.run("main")
    assert bound.results().tolist() == [2, 0]


def test_a_binding_holds_its_arrays_and_its_results_outlive_it(descent):
    targets = np.float32([[1, 2]])
    alive = weakref.ref(targets)
    model = descent.bind(targets=targets, w=np.zeros(2, np.float32))
    del targets
    assert alive() is not None
    model.run("gradient", step=0)
    g = model.results().g
    del model
    assert alive() is None
    assert g.tolist() == [-1, -2]


def test_dropping_a_binding_waits_for_its_routines():
    w = np.zeros(100_000, np.int32)
    model = arrayjit.jit("inout w; w[i] += 1", backend="multicore_tcc").bind(w=w)
    for _ in range(50):
        model.run("main")
    del model
    assert (w == 50).all()


@pytest.mark.parametrize(
    ("routine", "values", "message"),
    [
        ("updat", {}, "'updat'.*'update'"),
        (0, {}, "name must be a str"),
        ("gradient", {}, "step"),
        ("gradient", {"step": 1}, "step"),
        ("gradient", {"step": 0.5}, "'step'"),
        ("gradient", {"stp": 0}, "'stp'"),
        ("update", {"w": np.zeros(2, np.float32)}, "'w' is fixed"),
    ],
)
def test_a_bad_run_is_named_and_leaves_the_binding_usable(descent, routine, values, message):
    model = descent.bind(targets=[[1, 2]], w=np.zeros(2, np.float32))
    with pytest.raises(arrayjit.Error, match=message):
        model.run(routine, **values)
    model.run("gradient", step=0)
    assert model.results().g.tolist() == [-1, -2]


HALVE = "inout w: f32[N]; out loss; w[i] *= 0.5; loss = sum[i](w[i])"
BUMP = "inout w; w[i] += 1"


@pytest.fixture(params=["sync_tcc", "multicore_tcc", "opencl"])
def jit(request):
    if request.param == "opencl" and "opencl" not in arrayjit.backends():
        pytest.skip("there is no OpenCL device")
    return lambda source: arrayjit.jit(source, backend=request.param)


def test_results_keep_their_values(jit):
    model = jit(HALVE).bind(w=np.ones(2, "f4"))
    losses, singles, untouched = [], [], []
    for _ in range(3):
        model.run("main")
        losses.append(model.results().loss)
        singles.append(model.result("w"))
        untouched.append(model.results())
    del model
    assert losses == [each.loss for each in untouched] == [1, 0.5, 0.25]
    assert [w[0] for w in singles] == [each.w[0] for each in untouched] == [0.5, 0.25, 0.125]


def test_a_lone_result_keeps_its_value(jit):
    model = jit(BUMP).bind(w=np.zeros(1, "f4"))
    assert [(model.run("main"), model.results())[1] for _ in range(2)] == [1, 2]


def test_results_read_as_a_named_tuple():
    model = arrayjit.jit("out count, index, lambda; count = 1; index = 2; lambda = 3", backend="tcc").bind()
    model.run("main")
    results = model.results()
    count, index, _ = results
    assert (count, index) == (results.count, results.index) == results[:2] == (1, 2)
    assert (len(results), results[-1], results._fields) == (3, 3, ("count", "index", "_2"))
    assert results == (1, 2, 3) == pickle.loads(pickle.dumps(results))
    assert (results + (4,), (0,) + results) == ((1, 2, 3, 4), (0, 1, 2, 3))  # noqa: RUF005
    assert results._replace(count=5) == (5, 2, 3)
    assert results._asdict()["index"] is index
    assert repr(results).startswith("Results(count=array(1)")
    with pytest.raises(arrayjit.Error, match=r"'cuont'.*'count'"):
        model.result("cuont")


def test_taking_a_small_result_does_not_touch_a_large_one():
    w = np.zeros(1 << 28, "f4")  # Its pages exist only once they are touched.
    model = arrayjit.jit("inout w; out loss; w[0] += 1; loss = w[0]", backend="tcc").bind(w=w)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert [(model.run("main"), model.results().loss)[1] for _ in range(4)] == [1, 2, 3, 4]
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < w.nbytes / 1024 / 2


@pytest.mark.parametrize("step", [1, 2])
def test_an_inout_keeps_its_update(jit, step):
    w = np.zeros(2 * step, "f4")[::step] if step > 1 else np.zeros(2, "f4")
    model = jit(BUMP).bind(w=w)
    for count, finish in enumerate(["wait", "results"], 1):
        model.run("main")
        getattr(model, finish)()
        assert w.tolist() == [count] * 2
    model.run("main")
    model = jit(BUMP).bind(w=w)
    model.run("main")
    del model
    assert w.tolist() == [4, 4]


PICK = "in x: f32[N]; out y; y = x[5000]"


def test_a_change_to_an_array_that_is_used_in_place_is_seen():
    for x in [np.zeros(20_000, "f4")[:10_000], np.zeros((10_000, 2), "f4")[:, 0], array.array("f", [0] * 10_000)]:
        model = arrayjit.jit(PICK, backend="tcc").bind(x=x)
        for value in range(4):
            x[5000] = value
            model.run("main")
            assert model.results() == value


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros(20_000, "f8")[:10_000],
        lambda: np.zeros((10_000, 2), "f8")[:, 0],
        lambda: np.zeros(10_000, ">f4"),
        lambda: array.array("d", [0] * 10_000),
        lambda: [0.0] * 10_000,
        lambda: [0] * 10_000,
    ],
)
def test_a_change_to_one_element_of_what_was_copied_is_refused(jit, make):
    x = make()
    model = jit(PICK).bind(x=x)
    model.run("main")
    model.wait()
    x[5000] = 7
    with pytest.raises(arrayjit.Error, match="'x' has changed since it was bound"):
        model.run("main")


@pytest.mark.parametrize("row", [list, np.float32])
def test_a_change_inside_a_list_is_refused(row):
    x = (row([1, 2]), row([3, 4]))
    model = arrayjit.jit("in x; out y; y = sum[i, j](x[i, j])", backend="tcc").bind(x=x)
    model.run("main")
    x[1][0] = 5
    with pytest.raises(arrayjit.Error, match="'x' has changed"):
        model.run("main")


def test_binding_a_column_again_loses_no_update(jit):
    table, poke = np.zeros((4000, 2), "f4"), jit("inout w: f32[N]; w[2001] += 1")
    for _ in range(3):
        model = poke.bind(w=table[:, 0])
        model.run("main")
    model.wait()
    assert table[2001].tolist() == [3, 0]


def test_bindings_and_calls_may_take_turns_to_update_an_array(jit):
    w, poke = np.zeros(100_000, "f4"), jit("inout w; w[777] += 1")
    models = [poke.bind(w=w), poke.bind(w=w[:])]
    for model in models * 2:
        model.run("main")
        model.wait()
        poke(w=w)
    assert w[777] == models[0].results()[777] == 8


def test_parts_of_one_array_may_have_a_binding_each():
    w = np.zeros((2, 2), "f4")
    models = [arrayjit.jit(BUMP, backend="tcc").bind(w=row) for row in w]
    for model in models * 2:
        model.run("main")
    del model, models
    assert (w == 2).all()

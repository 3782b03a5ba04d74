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
    assert results.w is w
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

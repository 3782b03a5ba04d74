"""NumPy's own tests of einsum, from its installed copy, with arrayjit's einsum in place of NumPy's.

Each must pass, unless it needs something that arrayjit lacks. Then it must fail, and pass in a second run in which
only that one thing is left to NumPy, so that the first failure hides no other.
"""

from unittest import mock

import numpy as np
import pytest

import arrayjit

NUMPYS = np.einsum

with mock.patch.object(np, "einsum", arrayjit.einsum):  # Some of the tests take it as a parameter.
    suite = pytest.importorskip("numpy._core.tests.test_einsum")

globals().update({name: value for name, value in vars(suite).items() if name.lower().startswith("test")})


def with_type(lacking):
    def einsum(*arguments, **keywords):
        try:
            return arrayjit.einsum(*arguments, **keywords)
        except arrayjit.Error as error:
            if not str(error).endswith(f"arrayjit has no type for elements of {np.dtype(lacking)}"):
                raise
        return NUMPYS(*arguments, **keywords)

    return einsum


def with_views(*arguments, **keywords):
    ours, view = arrayjit.einsum(*arguments, **keywords), NUMPYS(*arguments, **keywords)
    assert view.base is not None
    np.testing.assert_array_equal(ours, view, strict=True)
    return view


def with_paths(*arguments, optimize):
    ours = arrayjit.einsum(*arguments, optimize=optimize)
    np.testing.assert_allclose(ours, NUMPYS(*arguments))
    np.einsum_path(*arguments, optimize=optimize)  # Raises for a faulty path.
    return ours


LACKING = {
    "test_einsum_object_errors": with_type(object),
    "test_einsum_sums_object": with_type(object),
    "test_object_loop": with_type(object),
    "test_einsum_sums_longdouble": with_type(np.longdouble),
    "test_einsum_sums_clongdouble": with_type(np.clongdouble),
    "test_different_paths[g]": with_type(np.longdouble),
    "test_different_paths[G]": with_type(np.clongdouble),
    "test_einsum_views": with_views,
    "test_path_type_input_invalid": with_paths,
}


@pytest.fixture(autouse=True)
def in_place_of_numpys(request, monkeypatch):
    monkeypatch.setattr(np, "einsum", arrayjit.einsum)
    helped = LACKING.get(request.node.name)
    if helped is None:
        return
    parameters = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    with pytest.raises((AssertionError, arrayjit.Error)):
        request.function(**parameters)
    monkeypatch.setattr(np, "einsum", helped)


def test_every_excuse_is_for_a_test_that_exists():
    names = {*vars(suite.TestEinsum), *vars(suite.TestEinsumPath)}
    assert {name.partition("[")[0] for name in LACKING} <= names

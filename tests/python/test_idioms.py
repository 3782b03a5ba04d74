"""Each row of the manual's tables of NumPy's idioms gives what NumPy does."""

import pathlib
import re

import numpy as np
import pytest

import arrayjit

PAGE = pathlib.Path(__file__).parents[2] / "docs" / "numpy.md"
ROWS = re.findall(r"^\| `(.+)` \| `(.+)` \|$", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
(DECLARATIONS,) = re.findall(r"```aj\n(.*\n)```", PAGE.read_text(encoding="utf-8"))


def test_every_row_is_read():
    assert len(ROWS) == PAGE.read_text(encoding="utf-8").count("\n| `") > 0


@pytest.mark.parametrize(("idiom", "program"), ROWS)
def test_row(idiom, program):
    random = np.random.default_rng(0)
    inputs = {name: random.normal(size=shape) for name, shape in {"x": 11, "w": 11, "a": (4, 5), "b": (5, 3)}.items()}
    inputs["ids"] = random.integers(4, size=11)
    expected = eval(idiom, {"np": np, "N": 11, "R": 4, **inputs})
    result = arrayjit.jit(DECLARATIONS + program)(**inputs)
    assert np.shape(result) == np.shape(expected)
    np.testing.assert_allclose(result, expected, rtol=1e-12, atol=1e-14)

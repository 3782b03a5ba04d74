import itertools
import os

import numpy as np
import pytest

import arrayjit

A = np.arange(6.0).reshape(2, 3)
B = np.arange(12.0).reshape(3, 4)
FIRST_SEED = int(os.environ.get("ARRAYJIT_FIRST_SEED", "0"))
SEEDS = int(os.environ.get("ARRAYJIT_SEEDS", "300"))


def assert_agrees(*arguments, backend="tcc", **keywords):
    ours = arrayjit.einsum(*arguments, backend=backend, **keywords)
    theirs = np.einsum(*arguments, **keywords)
    assert isinstance(ours, np.ndarray) == (np.ndim(theirs) > 0)
    np.testing.assert_array_equal(ours, theirs, strict=True)


def random_operand(rng, shape):
    """Holds small whole numbers, so that every order of summing gives the same result."""
    dtype = rng.choice(["?", "i1", "u1", "i2", "i4", "u4", "i8", "f4", "f4", "f8", "c8", "c16"])
    values = rng.integers(0, 3, shape).astype(dtype)
    if values.dtype.kind == "c":
        values += 1j * rng.integers(-1, 2, shape)
    if not shape:
        return values
    return [values, np.asfortranarray(values), values[::-1], np.repeat(values, 2, -1)[..., ::2]][rng.integers(4)]


def random_einsum(rng):
    extents = {label: int(rng.choice([1, 2, 3, 5, 9, 0], p=[0.1, 0.25, 0.25, 0.2, 0.18, 0.02])) for label in "ijkBZ"}
    batch = rng.integers(1, 4, rng.integers(3)).tolist()
    terms, operands = [], []
    for _ in range(rng.integers(1, 5)):
        labels = rng.choice(list(extents), rng.integers(4)).tolist()
        own = {label: 1 if rng.random() < 0.05 else extent for label, extent in extents.items()}
        shape = [own[label] for label in labels]
        if batch and rng.random() < 0.6:
            place = rng.integers(len(labels) + 1)
            labels.insert(place, "...")
            shape[place:place] = [1 if rng.random() < 0.2 else n for n in batch[rng.integers(len(batch) + 1) :]]
        terms.append("".join(labels))
        operands.append(random_operand(rng, shape))
    subscripts = ",".join(terms)
    if rng.random() < 0.7:
        kept = [label for label in extents if label in subscripts and rng.random() < 0.5]
        subscripts += "->" + "".join(rng.permutation(kept + ["..."] * ("..." in subscripts)))
    return subscripts, *operands


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEEDS))
def test_random_expressions_agree_with_numpy(seed):
    # cc takes a hundred times as long to compile.
    assert_agrees(*random_einsum(np.random.default_rng(seed)), backend="tcc" if seed % 15 else "cc")


@pytest.mark.parametrize(
    "arguments",
    [
        (A, [0, 1], B, [1, 2]),
        (A, [0, 1], B, np.array([1, 2]), (2, 0)),
        (A, [26, 0]),
        (A, [..., 51], [...]),
        (A, [0, 1], []),
        ("i,i", [1, 2], (3, 4)),
        (b"ij,jk", A, B),
        (",ij", 2, A.astype("f4")),
        ("ij,ij", A.astype("f2"), A.astype("f2")),
    ],
)
def test_sublists_lists_and_numbers(arguments):
    assert_agrees(*arguments)


@pytest.mark.parametrize(
    "keywords",
    [
        {"dtype": float},
        {"dtype": "f8", "order": "C"},
        {"dtype": np.int8, "casting": "unsafe"},
        {"dtype": "f2", "casting": "same_kind"},
        {"casting": "no"},
        {"optimize": True},
        {"optimize": ["einsum_path", (0, 1)]},
    ],
)
def test_numpys_keywords(keywords):
    assert_agrees("ij,jk", A.astype("f4"), B.astype("f4"), **keywords)


def test_order_sets_the_layout():
    assert arrayjit.einsum("ij,jk", A, B, order="F").flags.f_contiguous
    assert arrayjit.einsum("ji,kj", A.T, B.T, order="A").flags.f_contiguous
    assert arrayjit.einsum("ij,kj", A, B.T, order="A").flags.c_contiguous


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEEDS // 3))
def test_by_default_the_result_is_laid_out_as_numpys_is(seed):
    rng = np.random.default_rng(seed)
    terms = ["".join(rng.permutation(list("ijklm"))[: rng.integers(1, 5)]) for _ in range(rng.integers(2, 4))]
    operands = [np.ones([2] * len(term)).transpose(rng.permutation(len(term))) for term in terms]
    labels = rng.permutation(sorted(set("".join(terms))))
    subscripts = ",".join(terms) + "->" + "".join(labels[: rng.integers(2, 6)])
    ours, theirs = arrayjit.einsum(subscripts, *operands, backend="tcc"), np.einsum(subscripts, *operands)
    assert ours.strides == theirs.strides
    np.testing.assert_array_equal(ours, theirs)


def outcome(einsum, *arguments, **keywords):
    """The result's type and values, or the kind of the error."""
    try:
        result = einsum(*arguments, **keywords)
    except (TypeError, ValueError) as error:
        assert isinstance(error, arrayjit.Error) == (einsum is arrayjit.einsum)
        return TypeError if isinstance(error, TypeError) else ValueError
    return result.dtype, result.tolist()


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe"])
def test_casting_allows_what_numpys_does(casting):
    types = ["i2", "f4", "f8", "c8"]
    for first, dtype, out in itertools.product([*types, ">f4"], [None, *types], [None, *types]):
        ours, theirs = (
            outcome(
                einsum,
                "i,i",
                A[1].astype(first),
                np.float32(A[0]),
                out=out and np.zeros((), out),
                dtype=dtype,
                casting=casting,
            )
            for einsum in (arrayjit.einsum, np.einsum)
        )
        assert ours == theirs, (first, dtype, out)


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [
        ((), {}),
        (("ij,jk", A, A), {}),
        (("i,i", [[1], [2, 3]], [1]), {}),
        (("i,i", ["a"], ["b"]), {}),
        ((A, [0, 52]), {}),
        ((A, [0, 1.5]), {}),
        ((A, 0), {}),
        (("ij,ij", A, A), {"order": "Z"}),
        (("ij,ij", A, A), {"order": 1}),
        (("ij,ij", A, A), {"casting": "any"}),
        (("ij,ij", A, A), {"casting": 1}),
        (("ij,ij", A, A), {"dtype": "nothing"}),
        (("ij,ij", A, A), {"out": 0.0}),
        (("ij,ij", A, A), {"out": [0.0]}),
        (("ij,ij", A, A), {"out": np.zeros(2)}),
        (("ij,ij", A, A), {"out": np.broadcast_to(0.0, ())}),
    ],
)
def test_an_error_is_of_the_kind_that_numpy_raises(arguments, keywords):
    kind = outcome(np.einsum, *arguments, **keywords)
    assert kind in (TypeError, ValueError)
    assert outcome(arrayjit.einsum, *arguments, **keywords) is kind


@pytest.mark.parametrize(("dtype", "casting"), [("f8", "safe"), ("f4", "same_kind"), ("i2", "unsafe")])
def test_out_is_filled_and_returned(dtype, casting):
    out = np.zeros((4, 2), dtype).T
    assert arrayjit.einsum("ij,jk", A, B, out=out, casting=casting) is out
    np.testing.assert_array_equal(out, A @ B)


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (("ij,jk", A, A), {}, "3 on axis 1 of operand 0"),
        (("ij,jk", A, "text"), {}, "operand 1.* not str"),
        (("ij", A.astype(object)), {}, "operand 0.* object"),
        (("ij", A * 1j), {"dtype": "f8"}, "complex c128 of operand 0"),
        (("ij",), {}, "operand"),
        ((A,), {}, "give subscripts"),
        ((A, [0, 52]), {}, "operand 0 is 52"),
        ((A, [0, 1], 0), {}, "the output must be a list"),
        (("ij", A), {"dtype": "f4"}, "dtype is f32"),
        (("ij", A), {"dtype": "nothing"}, "dtype"),
        (("ij", A), {"dtype": "i4", "casting": "same_kind"}, "operand 0 is float64"),
        (("ij", A), {"casting": "any"}, "casting"),
        (("ij", A), {"order": "Z"}, "order"),
        (("ij", A), {"order": A}, "order"),
        (("ij", A), {"casting": A}, "casting"),
        (("ij", A), {"dtype": ("f4", -1), "casting": "unsafe"}, "dtype"),
        (("ij", A), {"threads": True}, "threads must be an int, not bool"),
        ((A, [0, True]), {}, "operand 0 is True"),
        (("ij", A), {"out": np.zeros(A.shape, ">f8")}, "out.* byte order"),
        (("i", np.broadcast_to(np.zeros(1, ">f4"), 1 << 58)), {}, "operand 0: out of memory"),
        (("i", np.broadcast_to(0.0, 1 << 58)), {"dtype": "f4", "casting": "unsafe"}, "operand 0: out of memory"),
        (("ij", A), {"out": np.zeros((3, 2))}, "out"),
        (("ij", A), {"out": np.zeros((3, 2)), "casting": "unsafe"}, "out"),
        (("ij", A), {"out": A.tolist()}, "out.* list"),
        (("ij", A), {"out": np.broadcast_to(A, A.shape)}, "out is read-only"),
        (("ij", A), {"backend": "ttc"}, "ttc"),
    ],
)
def test_a_bad_argument_is_named(arguments, keywords, message):
    with pytest.raises(arrayjit.Error, match=message):
        arrayjit.einsum(*arguments, **keywords)

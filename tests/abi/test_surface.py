"""What users may depend on, beside the lists in surface/. A line may be added to a list, and none may leave it."""

import inspect
import os
import re
import subprocess
from pathlib import Path

import pytest

import arrayjit

LISTS = Path(__file__).parent / "surface"
INCLUDE = Path(__file__).parents[2] / "host" / "include"

# Applied in order, to leave a signature as a header would spell it.
SHORTENINGS = [
    (r"__cxx11::|\[abi:cxx11\]|arrayjit::| (?=>)", ""),
    (r"std::(basic_)(string\w*|ostream)<char, std::char_traits<char>(, std::allocator<char>)?>", r"std::\2"),
    (r", std::(allocator|less)<(?:[^<>]|<[^<>]*>)*>", ""),
    (r"(?<=\bmpi::)(.*), (ompi_communicator_t\*|int)\)", r"\1, MPI_Comm)"),
]


def assert_listed(found, file):
    listed = set((LISTS / file).read_text().splitlines())
    changes = [f"gone, which breaks users: {line}" for line in sorted(listed - found)]
    changes += [f"new, and to be kept for ever once it is in {file}: {line}" for line in sorted(found - listed)]
    assert not changes, "\n".join(changes)


def exported_by(library):
    command = [os.environ["NM"], "--dynamic", "--defined-only", "--demangle", library]
    text = subprocess.check_output(command, text=True)
    for pattern, replacement in SHORTENINGS:
        text = re.sub(pattern, replacement, text)
    symbols = (line.split(maxsplit=2)[1:] for line in text.splitlines())
    # Weak symbols are inline code, which users' binaries have too. Which ones are emitted depends on the optimizer.
    return {name for kind, name in symbols if kind not in "VWu" and not name.startswith("internal::")}


def python_names(owner, prefix):
    for name, value in inspect.getmembers(owner):
        if name.startswith("_") and name not in ("__call__", "__version__"):
            continue
        if inspect.isfunction(value):
            parameters = [each.replace(annotation=each.empty) for each in inspect.signature(value).parameters.values()]
            yield f"{prefix}{name}{inspect.Signature(parameters)}"
        else:
            yield prefix + name
        if inspect.isclass(value) and not issubclass(value, Exception):
            yield from python_names(value, f"{prefix}{name}.")


def test_the_library_exports_what_is_listed():
    assert_listed(exported_by(os.environ["LIBRARY"]), "symbols.txt")


@pytest.mark.skipif("MPI_LIBRARY" not in os.environ, reason="this build lacks MPI")
def test_the_mpi_library_exports_what_is_listed():
    assert_listed(exported_by(os.environ["MPI_LIBRARY"]), "mpi_symbols.txt")


def test_the_package_has_the_names_that_are_listed():
    assert_listed(set(python_names(arrayjit, "")), "python.txt")


def test_layouts_and_enums_are_as_users_binaries_have_them():
    command = [os.environ["CXX"], "-std=c++20", "-fsyntax-only", "-I", INCLUDE, LISTS / "layouts.cpp"]
    subprocess.run(command, check=True)


def test_keywords_are_always_the_programs_own_names():
    """The extension's methods have no signature to list. This fails if one gains a keyword with a likely name."""
    names = ["self", "routine", "name", "args", "kwargs", "backend", "threads", "config", "stage", "arch", "stream"]
    function = arrayjit.jit(f"in {', '.join(names)}: f32; out y; y = {' + '.join(names)}", backend="tcc")
    ones, twos = (dict.fromkeys(names, value) for value in (1, 2))
    assert function(**ones) == len(names)
    assert "y" in function.explain(**ones)
    binding = function.bind(**ones)
    binding.run("main", **twos)
    assert binding.results() == 2 * len(names)

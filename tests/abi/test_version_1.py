"""Version 1.0 of the plugin ABI, as v1/ has it, must work in every later host."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import arrayjit

FROZEN = Path(__file__).parent / "v1"
TODAY = Path(__file__).parents[2] / "plugin_api" / "include"

# interpreter.c is a link to the example, which needs no change while the ABI only grows. To change the example all the
# same, first replace the link by a copy.
SHA256 = {
    "arrayjit/cuda.h": "df1a491096f4ef3eadffa44029b039c82ad5ad072819fb1fdd63b75e6bd63235",
    "arrayjit/driver_hook.h": "cc88cc35421aa85ae69a71c2be88e5b60c0e14979a87b1075707571ce6ec789e",
    "arrayjit/hip.h": "53bfec746ced09776a31d93260095afcdc6d4be93c9896532a411d684e014738",
    "arrayjit/plugin.h": "adb39e820f7b81df51e0ad7c4d6dd6bebfcc3027249eb8f5126217eb88d0683c",
    "interpreter.c": "7c17d5099654ebfa67e34683ffaa4e77b057be97ef8a26002cbdd707fdc02a7f",
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compile_c(*arguments, **options):
    run(os.environ["CC"], "-Wall", "-Wextra", "-Werror", *arguments, **options)


def test_the_frozen_files_are_as_they_were_released():
    files = FROZEN.rglob("*.[ch]")
    assert {str(file.relative_to(FROZEN)): hashlib.sha256(file.read_bytes()).hexdigest() for file in files} == SHA256


# ---- Today's headers beside the frozen ones --------------------------------------------------------------------------


def claim(condition):
    return f'_Static_assert({condition}, "{condition}");'


def declared_name(declaration):
    """The `f` of `int (*f)(int x)`, or the `a` of `int a[4]`."""
    return (re.search(r"\(\*(\w+)\)", declaration) or re.search(r"(\w+)(\[.*\])?$", declaration))[1]


def claims_of_struct(name, body):
    old = f"struct frozen_{name}"
    fields = [declared_name(field) for field in body.split(";")[:-1]]
    yield f"{old} {{{body}}};"
    yield claim(f"sizeof({name}) {'>=' if fields[0] == 'size' else '=='} sizeof({old})")
    for field in fields:
        if field != "reserved":
            yield claim(f"offsetof({name}, {field}) == offsetof({old}, {field})")
            yield claim(f"__builtin_types_compatible_p(typeof((({name}*)0)->{field}), typeof((({old}*)0)->{field}))")


def claims_of(header):
    """C that compiles only after a header that has all that this one has, with the same values, types and layouts."""
    text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
    for definition, name in re.findall(r"^(#define (AJ_\w+).*)", text, re.M):
        yield f"#ifndef {name}\n#error {name} is gone\n#endif"
        if name != "AJ_ABI_MINOR":
            yield definition  # C lets a macro, a typedef or a function be declared again, but only as it was.
    for declaration in re.findall(r"^((?:typedef|__attribute__)[^{;]*);", text, re.M):
        if not declaration.endswith("]"):
            name = "arrayjit_plugin" if declaration.startswith("__") else declared_name(declaration)
            yield f"typedef typeof({name})* has_{name};\n{declaration};"
    for name, value in re.findall(r"(AJ_\w+) = (\d+)", text):
        yield claim(f"{name} == {value}")
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", text, re.S):
        yield from claims_of_struct(name, body)


@pytest.mark.parametrize("header", [name for name in SHA256 if name.endswith(".h")])
def test_todays_header_only_adds_to_the_frozen_one(header):
    claims = list(claims_of(FROZEN / header))
    assert claims
    # A later field could hide in padding, where the struct's `size` would not tell of it.
    source = "\n".join([f"#include <{header}>", *claims])
    compile_c("-std=gnu11", "-Wpadded", "-fsyntax-only", "-I", TODAY, "-xc", "-", input=source)


# ---- A plugin that knows only the frozen header ----------------------------------------------------------------------


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    library = tmp_path_factory.mktemp("plugin") / "old.so"
    compile_c("-std=c99", "-O1", "-shared", "-fPIC", "-I", FROZEN, FROZEN / "interpreter.c", "-o", library, "-lm")
    return library


@pytest.fixture(params=["sync", "multicore", "pipes", "native"])
def jit(request, plugin):
    config = plugin.with_suffix(".yaml")
    config.write_text("plugins: [{name: old, path: old.so}]")
    return lambda source: arrayjit.jit(source, backend=f"{request.param}_old", config=config)


def test_the_old_plugin_conforms(plugin):
    assert re.search(r"\b[1-9]\d* passed, 0 failed", run(os.environ["ARRAYJIT_BINARY"], "check-plugin", plugin))


def test_the_old_plugin_runs_a_dense_layer_and_a_softmax(jit):
    x, w = (np.random.default_rng(1).normal(size=shape).astype("f4") for shape in [(37, 53), (53, 41)])
    layer = jit("in x, w; out p\ne[i, j] = exp(sum[k](x[i, k] * w[k, j]) / 8)\np[i, j] = e[i, j] / sum[k](e[i, k])")
    e = np.exp(x.astype("f8") @ w / 8)
    np.testing.assert_allclose(layer(x=x, w=w), e / e.sum(axis=1, keepdims=True), rtol=1e-5)


def test_the_old_plugin_scatters_narrow_floats_and_reports_a_bad_subscript(jit):
    add = jit("in x: f16[N]; in at: i32[N]; inout bins: f32[3]\nbins[at[i]] += x[i]")
    x = np.array([0.5, 2, 8, 0.25], "f2")
    assert add(x=x, at=[2, 0, 2, 0], bins=np.ones(3, "f4")).tolist() == [3.25, 1, 9.5]
    with pytest.raises(arrayjit.Error, match="bins"):
        add(x=x, at=[2, 0, 3, 0], bins=np.ones(3, "f4"))

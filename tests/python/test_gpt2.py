"""The GPT-2 example on a tiny random checkpoint, beside NumPy. Nothing is downloaded."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pytest
import safetensors.numpy
import tokenizers

import gpt2
from gpt2_stepping import logits_of

Floats = npt.NDArray[np.float64]

# The context is no multiple of the prompt's block, so that the last block of a long prompt must step back.
WORDS, CONTEXT, LAYERS, CHANNELS, HEADS, EPSILON = 61, 45, 3, 24, 4, 1e-2
TEXT: list[int] = np.random.default_rng(1).integers(WORDS, size=CONTEXT).tolist()


def random_weights() -> gpt2.Arrays:
    c = CHANNELS
    shapes = {"wte.weight": [WORDS, c], "wpe.weight": [CONTEXT, c], "ln_f.weight": [c], "ln_f.bias": [c]}
    parts = {"ln_1": [c], "attn.c_attn": [c, 3 * c], "attn.c_proj": [c, c]}
    parts |= {"ln_2": [c], "mlp.c_fc": [c, 4 * c], "mlp.c_proj": [4 * c, c]}
    for layer in range(LAYERS):
        for part, shape in parts.items():
            shapes |= {f"h.{layer}.{part}.weight": shape, f"h.{layer}.{part}.bias": shape[-1:]}
    random = np.random.default_rng(0)
    weights = {name: 0.3 * random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    return {name: array + ("ln_" in name and name.endswith("weight")) for name, array in weights.items()}


WEIGHTS = random_weights()


def reference_logits(tokens: list[int]) -> Floats:
    """All positions at once, in f64 and with no cache."""

    def norm(x: Floats, name: str) -> Floats:
        normed = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
        return np.asarray(normed * WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"])

    def linear(x: Floats, name: str) -> Floats:
        return np.asarray(x @ WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"])

    n = len(tokens)
    x = WEIGHTS["wte.weight"][tokens].astype(np.float64) + WEIGHTS["wpe.weight"][:n]
    for layer in (f"h.{number}" for number in range(LAYERS)):
        qkv = linear(norm(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
        q, k, v = qkv.reshape(n, 3, HEADS, -1).transpose(1, 2, 0, 3)
        shares = np.tril(np.exp(q @ k.transpose(0, 2, 1) / np.sqrt(CHANNELS / HEADS)))
        heads = shares / shares.sum(-1, keepdims=True) @ v
        x = x + linear(heads.transpose(1, 0, 2).reshape(n, -1), f"{layer}.attn.c_proj")
        up = linear(norm(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
        x = x + linear(up / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (up + 0.044715 * up**3))), f"{layer}.mlp.c_proj")
    return np.asarray(norm(x, "ln_f") @ WEIGHTS["wte.weight"].T)


def reference_continuation(prompt: list[int], count: int) -> list[int]:
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(reference_logits(tokens)[-1].argmax()))
    return tokens[len(prompt) :]


def words(tokens: list[int]) -> list[str]:
    return [f"w{token}" for token in tokens]


def command(folder: Path, *arguments: str, **environment: str) -> subprocess.CompletedProcess[str]:
    """Runs the example as a user does. Its errors and its log are mixed into its output, in order."""
    line = [sys.executable, str(gpt2.SOURCE.with_name("generate.py")), "--model", str(folder), *arguments]
    return subprocess.run(
        line, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("tiny")
    config = {"model_type": "gpt2", "activation_function": "gelu_new", "layer_norm_epsilon": EPSILON}
    sizes = {"n_positions": CONTEXT, "n_layer": LAYERS, "n_embd": CHANNELS, "n_head": HEADS, "eos_token_id": None}
    (folder / "config.json").write_text(json.dumps(config | sizes))
    safetensors.numpy.save_file(WEIGHTS, folder / "model.safetensors")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{n}": n for n in range(WORDS)}, unk_token="w0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture(scope="module")
def model(folder: Path) -> gpt2.GPT2:
    return gpt2.GPT2(folder)


@pytest.mark.parametrize("block", [1, 15])
def test_logits_agree_with_numpy_at_every_position(model: gpt2.GPT2, block: int) -> None:
    np.testing.assert_allclose(logits_of(model, TEXT, block), reference_logits(TEXT), rtol=0, atol=1e-4)


@pytest.mark.parametrize("length", [1, 2, gpt2.PROMPT_BLOCK + 1, gpt2.PROMPT_BLOCK + 2, CONTEXT - 1])
def test_greedy_tokens_agree_with_numpy_to_the_end_of_the_context(model: gpt2.GPT2, length: int) -> None:
    prompt, count = TEXT[:length], CONTEXT - length
    assert list(model.generate(prompt, count)) == reference_continuation(prompt, count)


def test_nothing_is_compiled_once_the_text_has_started(folder: Path, tmp_path: Path) -> None:
    config = tmp_path / "config.yaml"
    config.write_text("log_level: info\n")
    prompt = " ".join(words(TEXT[:3]))
    result = command(folder, prompt, "--tokens", "40", ARRAYJIT_CONFIG=str(config))
    assert result.returncode == 0, result.stdout
    before, _, after = result.stdout.partition(prompt)
    assert before.count(" compile ") == 2  # For blocks of the prompt, and for single tokens.
    assert " compile " not in after
    assert after.splitlines()[0].replace(" ", "") == "".join(words(reference_continuation(TEXT[:3], 40)))


def test_names_may_have_the_prefix_that_transformers_saves(model: gpt2.GPT2, tmp_path: Path) -> None:
    path = tmp_path / "model.safetensors"
    safetensors.numpy.save_file({f"transformer.{name}": array for name, array in WEIGHTS.items()}, path)
    np.testing.assert_equal(gpt2.load_weights(path, LAYERS), model.weights)


@pytest.mark.parametrize(
    ("prompt", "message"),
    [("", "the prompt is empty"), ("w1 " * 6, "the prompt's 6 tokens and 40 new ones do not fit in the context of 45")],
)
def test_a_bad_prompt_is_refused(folder: Path, prompt: str, message: str) -> None:
    result = command(folder, prompt, "--tokens", "40")
    assert (result.returncode, result.stdout) == (1, f"error: {message}\n")


@pytest.mark.parametrize("name", gpt2.FILES)
def test_a_damaged_file_is_named(folder: Path, tmp_path: Path, name: str) -> None:
    damaged = shutil.copytree(folder, tmp_path / "damaged")
    (damaged / name).write_bytes((folder / name).read_bytes()[:-20])
    result = command(damaged, "w1")
    assert result.returncode == 1
    assert result.stdout.startswith(f"error: cannot read {damaged / name}: ")

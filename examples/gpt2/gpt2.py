"""Loads a GPT-2 checkpoint, and runs gpt2.aj on it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import numpy.typing as npt
import safetensors
import tokenizers

import arrayjit

SOURCE = Path(__file__).with_suffix(".aj")
DEFAULT_MODEL = "openai-community/gpt2"
FILES = ["config.json", "tokenizer.json", "model.safetensors"]

# The tokens of a prompt that are read at once: enough that arithmetic takes longer than fetching the weights.
PROMPT_BLOCK = 32

# Each input of the program, and its name in a checkpoint.
SHARED_WEIGHTS = {
    "word_embedding": "wte.weight",
    "position_embedding": "wpe.weight",
    "final_gain": "ln_f.weight",
    "final_bias": "ln_f.bias",
}
LAYER_WEIGHTS = {
    "attend_gain": "ln_1.weight",
    "attend_bias": "ln_1.bias",
    "qkv_weight": "attn.c_attn.weight",
    "qkv_bias": "attn.c_attn.bias",
    "merge_weight": "attn.c_proj.weight",
    "merge_bias": "attn.c_proj.bias",
    "feed_gain": "ln_2.weight",
    "feed_bias": "ln_2.bias",
    "up_weight": "mlp.c_fc.weight",
    "up_bias": "mlp.c_fc.bias",
    "down_weight": "mlp.c_proj.weight",
    "down_bias": "mlp.c_proj.bias",
}

Arrays = dict[str, npt.NDArray[Any]]


def find(model: str) -> Path:
    """The folder of a model, which is given as a folder or as a name on the Hugging Face hub."""
    if Path(model).is_dir():
        return Path(model)
    try:
        return Path(huggingface_hub.snapshot_download(model, allow_patterns=FILES))
    except (OSError, ValueError) as error:
        raise OSError(f"{model} is not a folder, and cannot be downloaded: {error}") from error


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Adds the file's name to any failure. The tokenizers library raises nothing narrower than Exception."""
    try:
        yield path
    except Exception as error:
        raise ValueError(f"cannot read {path}: {error}") from error


def load_weights(path: Path, layers: int) -> Arrays:
    with safetensors.safe_open(path, "numpy") as file:
        prefix = "transformer." if "transformer.wte.weight" in file.keys() else ""  # noqa: SIM118 (it is no dict)
        weights = {name: np.asarray(file.get_tensor(prefix + key), np.float32) for name, key in SHARED_WEIGHTS.items()}
        for name, key in LAYER_WEIGHTS.items():
            weights[name] = np.array([file.get_tensor(f"{prefix}h.{n}.{key}").T for n in range(layers)], np.float32)
    return weights


class GPT2:
    def __init__(self, folder: Path, backend: str | None = None, threads: int | None = None) -> None:
        with reading(folder / "config.json") as path:
            self.config = json.loads(path.read_bytes())
            if (self.config.get("model_type"), self.config.get("activation_function")) != ("gpt2", "gelu_new"):
                raise ValueError("it does not describe GPT-2")
        with reading(folder / "tokenizer.json") as path:
            self.tokenizer = tokenizers.Tokenizer.from_file(str(path))
        with reading(folder / "model.safetensors") as path:
            self.weights = load_weights(path, self.config["n_layer"])
        self.context: int = self.config["n_positions"]
        self.program = arrayjit.jit(SOURCE.read_text(encoding="utf-8"), backend=backend, threads=threads)

    def new_state(self, tokens: Sequence[int]) -> Arrays:
        """The program's `inout` arrays: a text that starts with these tokens, and an empty cache."""
        text = np.zeros(self.context, np.int64)
        text[: len(tokens)] = tokens
        heads = self.config["n_head"]
        shape = (self.config["n_layer"], heads, self.context, self.config["n_embd"] // heads)
        return {"text": text, "keys": np.zeros(shape, np.float32), "values": np.zeros(shape, np.float32)}

    def bind(self, state: Arrays, block: int) -> arrayjit.Binding:
        """Compiles the program to read `block` tokens at once, unless that was done before."""
        settings = {"T": block, "H": self.config["n_head"], "epsilon": self.config["layer_norm_epsilon"]}
        return self.program.bind(**self.weights, **state, **settings)

    def generate(self, prompt: Sequence[int], count: int) -> Iterator[int]:
        """Reads the prompt, and gives an iterator that computes the likeliest next token `count` times."""
        if not prompt:
            raise ValueError("the prompt is empty")
        if len(prompt) + count > self.context:
            raise ValueError(
                f"the prompt's {len(prompt)} tokens and {count} new ones do not fit in the context of {self.context}"
            )
        state = self.new_state(prompt)
        last = len(prompt) - 1

        # A block may run past the prompt. What that leaves in the cache is replaced before any token attends to it.
        block = min(PROMPT_BLOCK, self.context)
        bound = self.bind(state, block)
        for start in range(0, last, block):
            bound.run("read", start=min(start, self.context - block))
        bound.wait()  # Brings `state` up to date.

        return self.decode(self.bind(state, 1), range(last, last + count))

    def decode(self, bound: arrayjit.Binding, positions: range) -> Iterator[int]:
        for position in positions:
            bound.run("read", start=position)
            bound.run("predict")
            bound.run("choose")
            yield int(bound.result("text")[position + 1])

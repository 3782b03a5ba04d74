"""The GPT-2 example on the real model, which is downloaded, beside the transformers library."""

import numpy as np
import pytest

import arrayjit
import gpt2
from gpt2_stepping import logits_of

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
try:
    FOLDER = gpt2.find(gpt2.DEFAULT_MODEL)
except OSError as error:
    pytest.skip(f"cannot download the model: {error}", allow_module_level=True)

PROMPTS = ["Hello", "Alan Turing theorized that computers would one day become", "Un café, s'il vous plaît. ☕ " * 4]
NEW_TOKENS = 64


class WideGPT2(gpt2.GPT2):
    """The same program in f64."""

    def __init__(self, folder):
        super().__init__(folder)
        self.program = arrayjit.jit(gpt2.SOURCE.read_text(encoding="utf-8").replace("f32", "f64"))

    def new_state(self, tokens):
        state = super().new_state(tokens)
        return state | {name: state[name].astype(np.float64) for name in ("keys", "values")}


def load_theirs(dtype):
    return transformers.GPT2LMHeadModel.from_pretrained(FOLDER, dtype=dtype).requires_grad_(False)


def their_logits(model, tokens):
    return model(torch.tensor([tokens])).logits[0].numpy()


def difference(label, a, b):
    """The largest at each position. `pytest -s` shows a summary."""
    worst = np.abs(a - b).max(axis=1)
    print(f"\n{label}: median {np.median(worst):.1e}, most {worst.max():.1e}, {(worst > 1e-3).sum()} over 1e-3")
    return worst


@pytest.fixture(scope="module")
def ours():
    return gpt2.GPT2(FOLDER)


@pytest.fixture(scope="module")
def theirs():
    return load_theirs(torch.float32)


@pytest.mark.parametrize("prompt", PROMPTS)
def test_greedy_text_is_the_same_and_logits_agree_at_every_position_of_it(ours, theirs, prompt):
    inputs = transformers.AutoTokenizer.from_pretrained(FOLDER)(prompt, return_tensors="pt")
    text = theirs.generate(**inputs, do_sample=False, max_new_tokens=NEW_TOKENS, eos_token_id=None)[0].tolist()
    tokens = ours.tokenizer.encode(prompt).ids
    assert [*tokens, *ours.generate(tokens, NEW_TOKENS)] == text

    expected = their_logits(theirs, text)
    for block in (1, gpt2.PROMPT_BLOCK):
        assert difference(f"blocks of {block}", logits_of(ours, text, block), expected).max() <= 1e-3


def test_logits_agree_over_a_whole_context(ours, theirs):
    """At a few positions of this text, f32 takes transformers itself more than 1e-3 from its result in f64.

    So that bound is checked in f64, and in f32 we must be about as near to that result as transformers is.
    """
    manual = gpt2.SOURCE.parents[2] / "docs" / "language.md"
    text = ours.tokenizer.encode(manual.read_text(encoding="utf-8")).ids[: ours.context]
    assert len(text) == ours.context
    exact = their_logits(load_theirs(torch.float64), text)
    assert difference("both in f64", logits_of(WideGPT2(FOLDER), text, gpt2.PROMPT_BLOCK), exact).max() <= 1e-3

    our_error = difference("ours from f64", logits_of(ours, text, gpt2.PROMPT_BLOCK), exact)
    their_error = difference("theirs from f64", their_logits(theirs, text), exact)
    assert np.linalg.norm(our_error) <= 2 * np.linalg.norm(their_error)

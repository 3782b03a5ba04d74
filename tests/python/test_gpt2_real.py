"""The GPT-2 example on the real model, which is downloaded, beside the transformers library."""

from pathlib import Path

import numpy as np
import pytest
import tokenizers

import arrayjit
import gpt2
from gpt2_stepping import logits_of

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
try:
    FOLDER = gpt2.find(gpt2.DEFAULT_MODEL)
except OSError as error:
    pytest.skip(str(error), allow_module_level=True)

PROMPTS = ["Hello", "Alan Turing theorized that computers would one day become", "Un café, s'il vous plaît. ☕ " * 4]
NEW_TOKENS = 64

SAMPLE = Path(__file__).with_name("gpt2_sample.txt").read_text(encoding="utf-8")
TEXT = tokenizers.Tokenizer.from_file(str(FOLDER / "tokenizer.json")).encode(SAMPLE).ids[:1024]
# How much of the text is read, and how many tokens at once.
READINGS = [(1024, gpt2.PROMPT_BLOCK), (160, 1)]


class WideGPT2(gpt2.GPT2):
    """The same program in f64."""

    def __init__(self, folder):
        super().__init__(folder)
        self.program = arrayjit.jit(gpt2.SOURCE.read_text(encoding="utf-8").replace("f32", "f64"))

    def new_state(self, tokens):
        state = super().new_state(tokens)
        return state | {name: state[name].astype(np.float64) for name in ("keys", "values")}


def load_theirs(dtype, attention="sdpa"):
    model = transformers.GPT2LMHeadModel.from_pretrained(FOLDER, dtype=dtype, attn_implementation=attention)
    return model.requires_grad_(False)


def their_logits(model):
    return model(torch.tensor([TEXT])).logits[0].numpy()


def normalized(logits):
    """The log-probabilities."""
    return torch.from_numpy(logits).double().log_softmax(dim=1).numpy()


def differences(label, a, b):
    """The largest at each position of `a`. `pytest -s` shows a summary."""
    worst = np.abs(a - b[: len(a)]).max(axis=1)
    print(f"\n{label}: median {np.median(worst):.1e}, most {worst.max():.1e}, {(worst > 1e-3).sum()} over 1e-3")
    return worst


@pytest.fixture(scope="module")
def ours():
    return gpt2.GPT2(FOLDER)


@pytest.fixture(scope="module")
def theirs():
    return load_theirs(torch.float32)


@pytest.fixture(scope="module")
def exact():
    return their_logits(load_theirs(torch.float64))


@pytest.mark.parametrize("prompt", PROMPTS)
def test_greedy_text_is_the_same(ours, theirs, prompt):
    inputs = transformers.AutoTokenizer.from_pretrained(FOLDER)(prompt, return_tensors="pt")
    text = theirs.generate(**inputs, do_sample=False, max_new_tokens=NEW_TOKENS, eos_token_id=None)[0].tolist()
    tokens = ours.tokenizer.encode(prompt).ids
    assert [*tokens, *ours.generate(tokens, NEW_TOKENS)] == text


def test_in_f64_logits_agree_at_every_position(exact):
    wide = WideGPT2(FOLDER)
    for length, block in READINGS:
        assert differences("both in f64", logits_of(wide, TEXT[:length], block), exact).max() <= 1e-3


def test_in_f32_logits_agree_at_every_position_but_for_a_shift_that_softmax_ignores(ours, theirs, exact):
    """The shift cannot be held to 1e-3: at a few positions, two of transformers' own attentions differ by more."""
    expected = their_logits(theirs)
    differences("their two attentions", their_logits(load_theirs(torch.float32, "eager")), expected)
    their_errors = differences("theirs from f64", expected, exact)
    for length, block in READINGS:
        logits = logits_of(ours, TEXT[:length], block)
        assert differences("both in f32, normalized", normalized(logits), normalized(expected)).max() <= 1e-3
        assert np.quantile(differences("both in f32", logits, expected), 0.95) <= 1e-3
        errors = differences("ours from f64", logits, exact)
        assert np.median(errors) <= 2 * np.median(their_errors)
        assert errors.max() <= 4 * their_errors.max()

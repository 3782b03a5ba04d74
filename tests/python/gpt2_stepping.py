"""Makes the example's model read a given text, where it would otherwise choose its own."""

import numpy as np
import numpy.typing as npt

import gpt2


def logits_of(model: gpt2.GPT2, tokens: list[int], block: int) -> npt.NDArray[np.float32]:
    """The logits at every position, from reading `block` tokens at a time."""
    bound = model.bind(model.new_state(tokens), block)
    blocks = []
    for start in range(0, len(tokens), block):
        bound.run("read", start=start)
        bound.run("predict")
        blocks.append(bound.result("logits"))
    return np.concatenate(blocks)[: len(tokens)]

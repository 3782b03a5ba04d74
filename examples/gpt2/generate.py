"""Continues a text with GPT-2, always taking the likeliest token."""

import argparse
import sys

from tokenizers.decoders import DecodeStream

import arrayjit
import gpt2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=40, help="the most to add; default: %(default)s")
    parser.add_argument("--model", default=gpt2.DEFAULT_MODEL, help="a folder or a name; default: %(default)s")
    parser.add_argument("--backend", help="default: that of arrayjit's config")
    args = parser.parse_args()
    if args.tokens < 1:
        parser.error("--tokens must be at least 1")

    try:
        model = gpt2.GPT2(gpt2.find(args.model), args.backend)
        tokens = model.generate(model.tokenizer.encode(args.prompt).ids, args.tokens)
        print(args.prompt, end="", flush=True)
        decoder = DecodeStream()  # A character may span several tokens.
        for token in tokens:
            if token == model.config["eos_token_id"]:
                break
            print(decoder.step(model.tokenizer, token) or "", end="", flush=True)
        print()
    except (OSError, ValueError, arrayjit.Error) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()

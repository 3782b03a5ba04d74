"""A program's parameters, as `inspect.signature`, `repr` and `help` show them."""

import inspect
import keyword
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Parameter(NamedTuple):
    name: str
    kind: str  # As declared: in, out, inout, size or index.
    type: str  # Empty unless declared.
    rank: int | None
    has_default: bool


class OnDemand:
    """An attribute that is worked out when it is read. On the class itself it is None."""

    def __init__(self, of_instance: Callable[[Any], object]) -> None:
        self._of_instance = of_instance

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return None if instance is None else self._of_instance(instance)


class _Text(str):
    """Shows in a signature with no quotes."""

    __repr__ = str.__str__


def _annotation(parameter: Parameter) -> object:
    if parameter.kind in ("size", "index"):
        return int
    if not parameter.type:
        return inspect.Parameter.empty
    return _Text(parameter.type + (f"[{', '.join(':' * parameter.rank)}]" if parameter.rank else ""))


def _can_spell(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def signature_of(parameters: Sequence[Parameter], *, takes_outs: bool = True) -> inspect.Signature:
    """Inputs come first, in the order declared. The rest go by name, and those that Python cannot spell under `**`."""
    inputs = [each for each in parameters if each.kind in ("in", "inout")]
    named = [each for each in parameters if each not in inputs and (takes_outs or each.kind != "out")]
    kinds = inspect.Parameter
    by_position = max((n + 1 for n, each in enumerate(inputs) if not _can_spell(each.name)), default=0)
    shown = [
        inspect.Parameter(
            each.name if each.name.isidentifier() else f"_{n}",
            kinds.POSITIONAL_ONLY if n < by_position else kinds.POSITIONAL_OR_KEYWORD,
            default=_Text("...") if each.has_default else kinds.empty,
            annotation=_annotation(each),
        )
        for n, each in enumerate(inputs)
    ]
    shown += [
        inspect.Parameter(each.name, kinds.KEYWORD_ONLY, default=_Text("..."), annotation=_annotation(each))
        for each in named
        if _can_spell(each.name)
    ]
    if not all(_can_spell(each.name) for each in inputs + named):
        shown.append(inspect.Parameter("_others", kinds.VAR_KEYWORD))
    results = [each.name for each in parameters if each.kind in ("out", "inout")]
    returned = _Text(results[0] if len(results) == 1 else f"({', '.join(results)})")
    # A program may declare an input with no default after one that has, which Python's own functions may not.
    return inspect.Signature(shown, return_annotation=returned, __validate_parameters__=False)


def help_for(heading: str, source: str) -> str:
    return f"{heading}\n\n{textwrap.indent(textwrap.dedent(source).strip(), '    ')}"

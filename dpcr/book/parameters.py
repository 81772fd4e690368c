"""A chapter's parameters: read from its parameters cell, and overridden from a command line."""

import ast
import math
from dataclasses import dataclass
from itertools import chain
from typing import Any

import yaml

from dpcr.errors import InputError

_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}


@dataclass(frozen=True)
class Parameter:
    """One commented literal of a parameters cell."""

    name: str
    default: Any
    description: str

    def parse(self, text: str) -> Any:
        """Read a typed value as the type of the default. A list is ``[2,3]``, ``2,3`` or ``2``."""
        try:
            if not isinstance(self.default, list | tuple):
                return _convert(text, [self.default])
            items = text.strip()
            if items[:1] + items[-1:] in ("[]", "()"):
                items = items[1:-1]
            # The base loader splits and unquotes, and leaves every item as text.
            return _convert(yaml.load(f"[{items}]", yaml.BaseLoader), [self.default])
        except (ValueError, yaml.YAMLError):
            raise InputError(
                f"{self.name} must be {_describe([self.default])}, "
                f"like its default {self.default!r}; got {text!r}"
            ) from None


def read_parameters(cell: str) -> dict[str, Parameter]:
    """The assignments of a parameters cell, each described by the comment beside or above it."""
    lines = cell.encode().splitlines()  # ast counts columns in bytes
    parameters = {}
    end_of_previous = 0
    for node in ast.parse(cell).body:
        match node:
            case ast.Assign(targets=[ast.Name(name)], value=value, end_lineno=int(end)):
                beside = lines[end - 1][node.end_col_offset :].strip()
                comments = [beside] if beside else lines[end_of_previous : node.lineno - 1]
                description = " ".join(line.decode().lstrip("# ") for line in comments).strip()
                parameters[name] = Parameter(name, ast.literal_eval(value), description)
                end_of_previous = end
            case _:
                raise InputError(f"a parameters cell holds only literals: {ast.unparse(node)}")
    return parameters


def _kind(examples: list[Any]) -> type | None:
    """The type that some default values share, if they do."""
    kinds = {list if isinstance(example, tuple) else type(example) for example in examples}
    if kinds == {int, float}:
        return float
    return kinds.pop() if len(kinds) == 1 and kinds <= {list, *_KINDS} else None


def _describe(examples: list[Any]) -> str:
    kind = _kind(examples)
    if kind is list:
        return f"a list, each item {_describe(list(chain(*examples)))}"
    return _KINDS[kind] if kind else "a number or text"


def _convert(value: Any, examples: list[Any]) -> Any:
    """Turn text, or nested lists of text, into the type of the examples, or raise ValueError."""
    kind = _kind(examples)
    if kind is list and isinstance(value, list):
        return [_convert(item, list(chain(*examples))) for item in value]
    if kind is list or not isinstance(value, str):
        raise ValueError
    if kind is str:
        return value
    if kind is bool:
        return bool(["false", "true"].index(value.strip().lower()))
    if kind is None:
        try:
            return ast.literal_eval(value)
        except (ValueError, SyntaxError):
            return value
    number = float(value)
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise ValueError
    # A long seed has more digits than a float holds.
    return int(value) if kind is int and value.strip().isdigit() else kind(number)

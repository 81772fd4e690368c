"""The error that blames the input rather than the program, and its commonest cause."""

import math
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """A parameter, file or array that cannot be used. The one-line message names the cause."""


def require_integer(name: str, value: Any, at_least: float = 0, at_most: float = math.inf) -> None:
    """Require a whole number in a closed range."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    if int(value) < at_least:
        raise InputError(f"{name} must be at least {at_least:,}, not {value}")
    if int(value) > at_most:
        raise InputError(f"{name} must be at most {at_most:,}, not {value}")

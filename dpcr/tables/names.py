"""Matching the names that people type, and quoting them in messages."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase


def fold(name: str) -> str:
    """Return `name` without its letter case, stray spaces or choice of Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _as_number(name: str) -> float | None:
    """A wavelength is spelt 900, 900.0 or 900,0, by whichever program saved the file."""
    return float(name.replace(",", ".")) if re.fullmatch(r"(0|[1-9]\d*)([.,]\d+)?", name) else None


class Lookup:
    """Positions by name. An exact match wins, since two genes may differ in case alone."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact: dict[str, list[int]] = {}
        self._folded: dict[str, list[int]] = {}
        self._numeric: dict[float | None, list[int]] = {}
        for position, name in enumerate(names):
            if (number := _as_number(name)) is not None:
                self._numeric.setdefault(number, []).append(position)
            self._exact.setdefault(name, []).append(position)
            self._folded.setdefault(fold(name), []).append(position)

    def __call__(self, name: str) -> list[int]:
        """Return the positions of `name`."""
        found = self._exact.get(name) or self._folded.get(fold(name))
        return found or self._numeric.get(_as_number(name), [])

    def split(self, patterns: Sequence[str]) -> list[str]:
        """Split lists at their commas, unless the comma is part of a name."""
        return [part for each in patterns for part in ([each] if self(each) else each.split(","))]

    def matching(self, pattern: str) -> list[int]:
        """Return the positions of a name, or else of a shell-style pattern."""
        folded = fold(pattern)
        return self(pattern) or sorted(
            j for name, at in self._folded.items() if fnmatchcase(name, folded) for j in at
        )

    def suggest(self, name: str) -> str:
        """Return a sentence that offers the nearest name, or else the first few."""
        wanted = fold(name)
        near = [known for known in self._folded if wanted in known]
        near = difflib.get_close_matches(wanted, near or self._folded, 1, 0 if near else 0.5)
        names = [known for known in self._exact if known]
        if near:
            return f"Did you mean {quote(next(n for n in names if fold(n) == near[0]))}?"
        return f"The columns are {listing(names)}."


def duplicated(names: Sequence[str]) -> list[str]:
    """Return the names that occur more than once, in order of first appearance."""
    return [name for name, times in Counter(names).items() if times > 1]


def quote(text: str) -> str:
    """Return `text` quoted, on one line, and short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Sequence[str], most: int = 8) -> str:
    """Return the first `most` names, quoted, and a count of the rest."""
    shown = ", ".join(quote(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def count(number: int, noun: str) -> str:
    """Return, for example, "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""Matching the names that people type, and quoting them in messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

# What pandas, readr and Parquet call a column that had no name.
UNNAMED = r"(?i)^(unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__)?$"
ROW_LABEL = f"{UNNAMED}|^index$"
ID_NAME = r"([ _.-](?i:id)|[a-z]I[Dd])$|^(?i:id([ _.-].*)?|index|level_0)$"
_NUMERAL = re.compile(r"-?(0|[1-9]\d*)[.,]\d+")


def fold(name: str) -> str:
    """Forget case, stray spaces, Unicode form, NumPy's "# ", and how 900.0 is spelt."""
    if name.isascii() and name.isalnum():  # most of two million variants
        return name if name.islower() else name.lower()  # which spares a copy
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("# ")
    return name.replace(",", ".").rstrip("0").rstrip(".") if _NUMERAL.fullmatch(name) else name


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

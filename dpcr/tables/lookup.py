"""Finding columns by the names and patterns that people type."""

import difflib
from collections.abc import Iterable
from fnmatch import fnmatchcase

from dpcr.errors import InputError
from dpcr.tables.names import fold, listing, quote
from dpcr.tables.source import PARTS, Source, column

Patterns = Iterable[str | None]


def called(source: Source, name: str) -> list[int]:
    """Return the columns with a name. An exact match wins: genes may differ in case alone."""
    found = source.columns.heading[source.columns.folded.to_numpy() == fold(name)]
    return found.index[found == name].tolist() or found.index.tolist()


def matching(source: Source, patterns: Patterns) -> dict[str, list[int]]:
    """Return the columns for each name or shell-style pattern. Commas separate them."""
    found = {}
    for each in filter(None, patterns):
        for pattern in [each] if called(source, each) else each.split(","):
            found[pattern], folded = called(source, pattern), fold(pattern)
            if not found[pattern] and {*"*?["} & {*folded}:
                names = source.columns.folded.items()
                found[pattern] = [key for key, name in names if fnmatchcase(name, folded)]
    return found


def any_of(source: Source, patterns: Patterns) -> list[int]:
    return [key for found in matching(source, patterns).values() for key in found]


def named(source: Source, patterns: Patterns, joined: bool = False) -> list[int]:
    """Return the columns for a role, and refuse a name that is unknown or shared."""
    keys: list[int] = []
    for pattern, matched in matching(source, patterns).items():
        found = source.columns.loc[matched]
        # A protein among the annotations comes before its gene.
        rank = found.part.cat.codes.clip(PARTS.index("cells"))
        if (found := found[rank == (PARTS.index("joined") if joined else rank.min())]).empty:
            raise lacks(source, pattern, joined)
        if not found.folded.is_unique:
            raise InputError(f"{source.file} has {len(found)} columns called {quote(pattern)}.")
        keys += found.index.tolist()
    return list(dict.fromkeys(keys))


def lacks(source: Source, name: str, joined: bool = False) -> InputError:
    """Return the error for an unknown column, with the likeliest remedy."""
    columns = source.columns[source.columns.part == "joined"] if joined else source.columns
    names = columns.heading.head(50_000).tolist()
    near = difflib.get_close_matches(name, names, 1, 0.5)
    advice = f"Did you mean {quote(near[0])}?" if near else f"It has {listing(names)}."
    rows = column(source, source.columns.index[0], typed=True)
    if not source.transposed and fold(name) in map(fold, rows):
        advice = "A row has that name: if features are in rows, add --transpose."
    file = source.targets_file if joined else source.file
    return InputError(f"{file} has no column {quote(name)}. {advice}")

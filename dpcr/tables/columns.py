"""Deciding what each column is: the identifier, a feature, or neither."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from dpcr.errors import InputError
from dpcr.tables.labels import DATE_NAMES
from dpcr.tables.names import fold, listing, quote
from dpcr.tables.numbers import is_number
from dpcr.tables.table import Table

# What pandas, readr and Parquet call a column that had no name.
_UNNAMED = re.compile(r"(unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__)?")
_ID_NAME = re.compile(r".*([ _.-](?i:id)|[a-z]I[Dd])|(?i:id[ _.-].*|index|level_0)")
_LEADING_NAME = re.compile(
    r"(sample|subject|patient|participant|specimen|case|record|row|obs|name|code|no|nr|number|#)"
    r"[ _.-]?(id|no|nr|num|number|name|code|#)?\.?"
)
_TARGET_PREFIX = re.compile(r"(y|target|response|outcome)(?=[ _.-]|\d+$)")
_GUESSES = (
    "looks like an identifier",
    "named like the target",
    "named as an annotation",
    "a copy of the target",
)


def identifiers(table: Table, taken: Iterable[int] = ()) -> list[int]:
    """Return the columns that look like identifiers, the likeliest first.

    Those in `taken` have another role.
    """
    # In a file that keeps features apart, a gene called Id is a gene.
    names = table.names[: table.annotations or None]
    found = [j for j, name in enumerate(names) if fold(name) == "id"]
    for j in range(len(names)):
        if (j == 0 and table.indexed) or _identifies_if_first(table, j):
            found.append(j)
        if not is_row_number(table, j):  # else the next column is the first of the user's own
            break
    found += [j for j, name in enumerate(names) if _ID_NAME.fullmatch(name) and _is_whole(table, j)]
    found = [j for j in dict.fromkeys(found) if j not in taken]
    return sorted(found, key=lambda j: is_row_number(table, j))


def is_row_number(table: Table, column: int) -> bool:
    """Whether a column is only the count of rows that pandas and R add when they save."""
    name = fold(table.names[column])
    return bool(_UNNAMED.fullmatch(name) or name == "index") and table.counts_rows(column)


def _identifies_if_first(table: Table, column: int) -> bool:
    name = fold(table.names[column])
    return bool(
        _UNNAMED.fullmatch(name)
        or _ID_NAME.fullmatch(table.names[column])
        or (table.is_text(column) and not _has_other_mark(table, column))
        or (_LEADING_NAME.fullmatch(name) and _is_whole(table, column))
        or (len(table.lines) > 5 and table.counts_rows(column))
        or any(re.fullmatch(r"0\d+", text) for text in table.text(column))
    )


def _is_whole(table: Table, column: int) -> bool:
    return not (table.values(column) % 1 > 0).any()


def matching(table: Table, patterns: Sequence[str]) -> list[int]:
    """Return the columns that the patterns name, in order, and refuse one that names none."""
    found = []
    for pattern in table.lookup.split(patterns):
        if not (columns := table.lookup.matching(pattern)):
            raise table.lacks(pattern)
        found += columns
    return list(dict.fromkeys(found))


def targets(table: Table, patterns: Sequence[str]) -> list[int]:
    """Return the target columns, which must be numeric and have names of their own."""
    each = (matching(table, [pattern]) for pattern in table.lookup.split(patterns))
    found = list(dict.fromkeys(j for columns in each for j in table.prefer_annotations(columns)))
    for column in found:
        table.find(table.names[column])  # refuses a name that two columns share
        if table.is_text(column):
            raise InputError(
                f"The target {quote(table.names[column])} in {table.source} holds text, such as "
                f"{quote(table.cell(table.words[column][0], column))}. It must be a number."
            )
    table.require_numbers(found)
    return found


def ignored(table: Table, other: Table, patterns: Sequence[str]) -> tuple[list[int], list[str]]:
    """Return the columns to ignore, and the patterns that match nothing in either file.

    A plain name that matches nothing is a mistake, and would leave a column in.
    """
    found = {pattern: table.lookup.matching(pattern) for pattern in patterns}
    idle = [each for each in patterns if not found[each] and not other.lookup.matching(each)]
    for pattern in idle:
        if "*" not in pattern:
            raise table.lacks(pattern)
    return [j for columns in found.values() for j in columns], idle


def choose_features(
    table: Table, roles: dict[int, str], targets: Sequence[str], keep: Sequence[int]
) -> tuple[list[int], dict[str, list[str]]]:
    """Return the feature columns, and the other columns' names by the reason against them.

    Parameters
    ----------
    roles : dict
        What each column that the user has spoken for is.
    targets : sequence of str
        The targets' names. Columns named like them are other targets.
    keep : sequence of int
        Columns that are features whatever their names suggest.
    """
    names = [fold(name) for name in table.names]
    prefixes = [match and match[0] for match in map(_TARGET_PREFIX.match, names)]
    target_prefixes = {match[0] for name in targets if (match := _TARGET_PREFIX.match(fold(name)))}
    named_like_targets = {j for j, prefix in enumerate(prefixes) if prefix in target_prefixes}
    if len(named_like_targets) > max(len(names) / 2, 20):  # then the prefix is the features' too
        named_like_targets = set()
    dense = isinstance(table.numbers, np.ndarray)
    empty = np.isnan(table.numbers).all(axis=0) if dense else np.zeros(len(names), dtype=bool)
    kept = set(keep)

    def objection(j: int) -> str | None:
        if j in roles:
            return roles[j]
        if j in kept:
            return None
        if j < table.annotations:
            return "annotation in obs"
        if j in named_like_targets:
            return "named like the target"
        if not table.annotations and (names[j][:5] in ("meta_", "meta.") or names[j] in DATE_NAMES):
            return "named as an annotation"
        if table.is_text(j):
            _refuse_other_mark(table, j)
            return "text"
        if _UNNAMED.fullmatch(names[j]):
            return "no name"
        return "empty" if empty[j] and j not in table.words else None

    features: list[int] = []
    unused: dict[str, list[str]] = {}
    for j, name in enumerate(table.names):
        if (reason := objection(j)) is None:
            features.append(j)
        elif reason != "target" and (j or name or not table.indexed):
            unused.setdefault(reason, []).append(name or f"column {j + 1}")
    table.require_numbers(features, ", or drop the column with --ignore")
    if not features:
        refusal = f"{table.source} has no column of numbers to use as a feature."
        raise InputError(" ".join([refusal, *unused_notes(unused)]))
    return features, unused


def unused_notes(unused: dict[str, list[str]]) -> list[str]:
    """Name the columns that were left out, and say how to overrule a guess."""
    return [
        f"Not used ({reason}{'; --keep overrides' * (reason in _GUESSES)}): {listing(names, 12)}."
        for reason, names in unused.items()
    ]


def _has_other_mark(table: Table, column: int) -> bool:
    return all(is_number(table.cell(row, column)) for row in table.words[column])


def _refuse_other_mark(table: Table, column: int) -> None:
    """Refuse a column that passes for text only because its decimal mark is the other one."""
    rows = table.words[column]
    if _has_other_mark(table, column):
        raise InputError(
            f"{table.place(rows[0], column)}: {quote(table.cell(rows[0], column))} does not have "
            "the decimal mark of the other columns. Use one mark, or drop the column with --ignore."
        )

"""Deciding what each column is: a measurement, another feature, or neither."""

from typing import Any

import numpy as np
import pandas as pd

from dpcr.errors import InputError
from dpcr.tables.copies import EXACT, NEAR, likenesses
from dpcr.tables.identifiers import BATCH_NAME, SAMPLE_NAME, named_like_a_batch, numbered
from dpcr.tables.labels import DATE_NAMES, are_few, is_prose, is_wordy, labels_of, levels_of
from dpcr.tables.lookup import any_of, called, lacks, matching, named
from dpcr.tables.names import ID_NAME, UNNAMED, listing, quote
from dpcr.tables.numbers import matches
from dpcr.tables.schema import Layout
from dpcr.tables.source import Source, column, filled, is_text, numbers, own_columns, text_columns

_TARGET_PREFIX = r"^(y|target|response|outcome)(?:[ _.-]|\d+$)"
# STAR and HTSeq list among their counts the reads that belong to no gene.
_NO_GENE = (
    r"^(N_(unmapped|multimapping|noFeature|ambiguous)|__ambiguous|"
    r"(__)?(no_feature|too_low_aQual|not_aligned|alignment_not_unique))$"
)
_COPY = "a copy of the target"
_USED = ("target", "feature", "covariate")
_SPOKEN_FOR = (*_USED, "ignored", "groups", "times", "weights")
_CERTAIN = (*_SPOKEN_FOR, "identifier", "text", "empty or unnamed")


def assign_roles(
    source: Source, layout: Layout, ids: list[int], targets: list[int], y: np.ndarray
) -> tuple[dict[int, str], list[str]]:
    """Return the role of every column that is no measurement, and advice on near copies of y.

    A role is one of `_USED`, or else the reason for leaving the column out.
    """
    roles, headings = _guess_roles(source, ids, targets, y), source.columns.heading
    chosen = any_of(source, ["id", layout.id])
    for key in ids:
        certain = key in chosen or source.columns.part[key] == "index" or is_text(source.frame[key])
        roles[key] = "identifier" if certain else "looks like an identifier"
    keep = named(source, layout.keep)
    roles |= {key: "feature" for key in keep if key in roles}
    for pattern, found in matching(source, layout.ignore).items():
        roles |= {key: "ignored" for key in found if key not in keep}
        if not found and pattern not in source.skipped:
            if "*" not in pattern:  # a mistake, which would leave a column in
                raise lacks(source, pattern)
            source.notes.append(f"No column matches --ignore {quote(pattern)}.")
    options = {"groups": layout.groups, "times": layout.time, "weights": layout.weights}
    roles |= {named(source, [name])[0]: role for role, name in options.items() if name}
    roles |= {key: "feature" for key in keep if roles.get(key) == "times"}  # a trend may be learnt
    roles |= dict.fromkeys(named(source, layout.covariate), "covariate")
    if any(roles.get(key) == "covariate" for key in targets):
        raise InputError("A target cannot be a covariate too.")
    roles |= dict.fromkeys(targets, "target")

    advice, free = [], headings.index.drop([*roles, *keep])
    for target, values in zip(targets, y.T, strict=True):
        likeness = likenesses(source, free, values, is_wordy(column(source, target)))
        roles |= dict.fromkeys(free[likeness >= EXACT], _COPY)
        if near := headings[free[(likeness >= NEAR) & (likeness < EXACT)]].tolist():
            advice.append(
                f"The target {quote(headings[target])} is almost a copy of {listing(near, 3)}. "
                "If that will not be known when you predict, drop it with --ignore."
            )
    if len(roles) == len(headings) and "feature" not in roles.values():
        refusal = f"{source.file} has no column of numbers to use as a feature."
        raise InputError(" ".join([refusal, *unused_notes(source, roles)]))
    return roles, advice


def _guess_roles(source: Source, ids: list[int], targets: list[int], y: Any) -> dict[int, str]:
    """Return the roles that names and cells suggest. A later reason overrides an earlier one."""
    columns, own = source.columns, own_columns(source).drop(ids)
    empty = ~filled(source).any()[own.index]
    annotation = own.folded.isin(DATE_NAMES) | matches(own.folded, "^meta[_.]")
    reasons = {
        "empty or unnamed": own.index[empty | matches(own.heading, UNNAMED)],
        "looks like an identifier": numbered(source, own, f"{ID_NAME}|{SAMPLE_NAME}"),
        "annotation": own.index[annotation | (source.matrix is not None)],
        "named like the target": _named_like(source, targets),
        "joined": columns.index[columns.part == "joined"],
        "no gene": columns.index[matches(columns.heading, _NO_GENE)],
    }
    roles = {key: reason for reason, keys in reasons.items() for key in keys}
    text = {key: column(source, key) for key in text_columns(source).difference([*roles, *ids])}
    return roles | {key: _role_of_words(cells, y) for key, cells in text.items() if is_wordy(cells)}


def _named_like(source: Source, targets: list[int]) -> list[int]:
    """Return the columns with a target's name or, as y_fat and y_water have, with its prefix."""
    names = source.columns.folded[source.frame.columns]
    prefixes = source.columns.folded[targets].str.extract(_TARGET_PREFIX, expand=False).dropna()
    alike = names.index[names.str.extract(_TARGET_PREFIX, expand=False).isin(prefixes)]
    twins = [j for name in source.columns.heading[targets] for j in called(source, name)]
    few = len(alike) <= max(len(names) / 2, 20)  # else the prefix is the features' too
    return [key for key in twins if key in names.index] + ([*alike] if few else [])


def _role_of_words(cells: pd.Series, y: np.ndarray) -> str:
    labels = labels_of(cells)
    if is_prose(cells) or not are_few(labels) or len(levels_of(cells)) < 2:
        return "text"
    if named_like_a_batch(cells.name):
        return "named like a batch"
    settled = pd.DataFrame(y, labels.index).groupby(labels).nunique().max() == 1
    return "the target never varies within it" if settled.any() else "feature"


def unused_notes(source: Source, roles: dict[int, str]) -> list[str]:
    """Name the columns that were left out, and say how to overrule a guess."""
    unused: dict[str, list[str]] = {}
    for key, name, part in source.columns.loc[sorted(roles), ["heading", "part"]].itertuples():
        if (role := roles[key]) not in (*_USED, "joined") and (name or part != "index"):
            reason = role if role in _CERTAIN else f"{role}; --keep overrides"
            unused.setdefault(reason, []).append(name or f"column {key + 1}")
    return [f"Not used ({reason}): {listing(names, 12)}." for reason, names in unused.items()]


def possible_batches(source: Source, roles: dict[int, str]) -> pd.DataFrame:
    """Return the columns with repeats that were set aside, or are named like a batch."""
    no_labels, found = (*_SPOKEN_FOR, "no gene", "named like the target", _COPY), {}
    names = source.columns.heading[source.frame.columns]
    for key, like_a_batch in zip(names.index, matches(names, BATCH_NAME), strict=True):
        if roles[key] not in no_labels if key in roles else like_a_batch:
            if (cells := column(source, key)).dropna().is_unique:
                continue
            found[cells.name] = labels_of(cells).to_numpy() if is_text(cells) else numbers(cells)
    frame = pd.DataFrame(found, range(len(source.frame)))
    return frame.loc[:, frame.nunique().between(2, frame.count() - 1)]

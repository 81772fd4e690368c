"""From a user's files to the arrays of a regression, with an account of what was left out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpcr.errors import InputError
from dpcr.tables import labels, measurements
from dpcr.tables.identifiers import identifiers, ids_of
from dpcr.tables.join import join
from dpcr.tables.lazy import beside
from dpcr.tables.lookup import named
from dpcr.tables.names import count, duplicated, listing, quote
from dpcr.tables.read import read_table
from dpcr.tables.roles import assign_roles, possible_batches, unused_notes
from dpcr.tables.schema import Layout, Schema
from dpcr.tables.source import Source, column, filled, numbers, only, percentages


@dataclass
class Dataset:
    """The rows that have a target, ready for a regression."""

    source: str
    X: Any  # (n, p) array, sparse array or LazyTable; NaN where missing
    y: np.ndarray  # (n, k); NaN where a row has some targets but not this one
    ids: list[str]
    schema: Schema
    covariates: list[int]  # positions in X
    categories: list[int]  # positions of the indicators that are safe to fit without shrinkage
    weights: np.ndarray | None
    groups: np.ndarray | None
    times: np.ndarray | None
    labels: pd.DataFrame  # the columns that may mark batches
    notes: list[str]  # what was read, dropped and left unused
    advice: list[str]  # what the user may want to do otherwise

    @property
    def features(self) -> list[str]:
        return self.schema.features

    @property
    def targets(self) -> list[str]:
        return self.schema.targets


def load_dataset(file: str | Path, layout: Layout) -> Dataset:
    """Read a table, and its targets' file if it has one."""
    source = read_table(file, layout)
    source = join(source, layout) if layout.targets_file else source
    targets = named(source, layout.target, joined=bool(layout.targets_file))
    ids = identifiers(source, layout)
    if layout.weights:
        source = _drop(source, ids, labels.weights(source, layout.weights) == 0, "of weight zero")
    if targets:
        unknown = np.isnan(labels.targets(source, targets, layout)[0]).all(axis=1)
        source = _drop(source, ids, unknown, "without a target")
    y, _ = labels.targets(source, targets, layout)
    roles, advice = assign_roles(source, layout, ids, targets, y)
    measured = source.columns.index.drop(list(roles))
    others = sorted(key for key, role in roles.items() if role in ("feature", "covariate"))
    if source.matrix is None:
        blank = ~filled(source)[[*measured, *others]].any(axis=1).to_numpy()
        source = _drop(source, ids, blank, "without any feature")

    y, classes = labels.targets(source, targets, layout)
    X = measurements.read_numbers(source, measured)
    measurements.refuse_codes(source, measured, X, layout)
    for key in others if classes else others + targets:
        measurements.refuse_codes(source, [key], numbers(column(source, key))[:, None], layout)
    schema = _describe(source, measured, others, targets)
    schema.classes, schema.kind = classes, measurements.kind_of(source, X)
    schema.id_name = source.columns.heading[ids[0]] if ids else None
    schema.unused, schema.missing = source.columns.heading[[*roles]].tolist(), [*layout.missing]
    extra, origins = labels.other_features(source, others, schema)
    if isinstance(X := beside(X, extra), np.ndarray):
        largest = np.nan_to_num(np.fmax(np.fmax.reduce(X), -np.fmin.reduce(X)))
        schema.sizes = [float(f"{size:.1g}") for size in largest.tolist()]
    covariates = [k for k, key in enumerate(origins) if roles[key] == "covariate"]
    categories = pd.Series(origins)[source.columns.heading[origins].isin(schema.levels).to_numpy()]
    safe = labels.safe_unshrunk(
        extra, categories.drop(covariates, errors="ignore"), len(covariates)
    )

    names, times = ids_of(source, ids), labels.times(source, layout)
    groups = labels.groups(source, layout.groups) if layout.groups else None
    notes = source.notes + unused_notes(source, roles)
    if groups is None and times is None and ids and roles[ids[0]] != "ignored":
        same = pd.factorize(np.array([name or row for row, name in enumerate(names)], object))[0]
        if 10 <= same.max() + 1 < len(names):  # fewer labels are no samples' names
            groups, notes = same, [*notes, "Rows with the same id were held out together."]
    return Dataset(
        source.file,
        X,
        y,
        names,
        schema,
        covariates=[schema.measured + k for k in covariates],
        categories=[schema.measured + k for k in safe if schema.measured],
        weights=labels.weights(source, layout.weights) if layout.weights else None,
        groups=groups,
        times=times,
        labels=possible_batches(source, roles),
        notes=_account(X, y, names, schema, notes),
        advice=advice,
    )


def _drop(source: Source, ids: list[int], rows: np.ndarray, reason: str) -> Source:
    if rows.all():
        raise InputError(f"{source.file} has only rows {reason}.")
    which = listing(np.array(ids_of(source, ids))[rows].tolist(), 5) if rows.any() else ""
    return only(source, ~rows, f"Dropped {count(rows.sum(), 'row')} {reason}: {which}.")


def _describe(source: Source, measured: pd.Index, others: list[int], targets: list[int]) -> Schema:
    names = source.columns.heading
    schema = Schema(source.file, names[measured].tolist(), len(measured), names[targets].tolist())
    schema.others = names[others].tolist()
    schema.percentages = names.filter(percentages(source)).tolist()
    if "alleles" in source.columns:
        schema.alleles = source.columns.alleles[measured].tolist()
    for key, name in zip(others, schema.others, strict=True):
        if labels.is_wordy(cells := column(source, key)):
            schema.levels[name] = labels.levels_of(cells)
            schema.features += [f"{name}={level}" for level in schema.levels[name][1:]]
        else:
            schema.features.append(name)
    return schema


def _account(X: Any, y: np.ndarray, ids: list[str], schema: Schema, said: list[str]) -> list[str]:
    size = f"{count(len(ids), 'row')} and {count(len(schema.features), 'feature')}"
    notes = [f"Used {size} of {schema.source}.", *said]
    if schema.levels:
        notes.append(f"Encoded as categories: {listing(list(schema.levels), 12)}.")
    for name, gaps in zip(schema.targets, np.isnan(y).sum(axis=0), strict=True):
        if gaps:
            notes.append(f"For {quote(name)}, dropped {count(gaps, 'more row')} without a value.")
    for kind, values in ("column names", schema.features), ("ids", ids):
        if repeated := duplicated(values):
            notes.append(f"These {kind} occur more than once: {listing(repeated, 5)}.")
    return notes + measurements.gaps(X, schema.features, "Filled {} with training means")

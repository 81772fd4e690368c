"""What both commands do first: read the table, transform it, and point out what looks wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dpcr.errors import InputError
from dpcr.regression.preprocessing import Preparation, stored
from dpcr.tables.dataset import Dataset
from dpcr.tables.names import count, listing, quote


@dataclass(frozen=True)
class Treatment:
    """How the numbers are prepared and the folds drawn. The fields are the commands' options."""

    scale: bool = False
    log_normalise: bool = False
    log_target: bool = False
    seed: int = 0


def arguments(data: Dataset, treatment: Treatment) -> dict[str, Any]:
    """Return the arguments that `compare` and `Problem.of` share."""
    y = data.y
    if treatment.log_target:
        require_counts("--log-target", y, data.ids, data.targets)
        y = np.log1p(y)
    if treatment.log_normalise:
        require_counts("--log-normalise", data.X, data.ids, data.features)
    return {
        "X": data.X,
        "y": pd.DataFrame(y, columns=data.targets),
        "groups": data.groups,
        "times": data.times,
        "scale": treatment.scale,
        "log_normalise": treatment.log_normalise,
    }


def require_counts(option: str, values: Any, ids: list[str], names: list[str]) -> None:
    """Refuse a negative value, and say where it is."""
    rows, columns = (values < 0).nonzero()
    if len(rows):
        raise InputError(
            f"{option} is for counts, but {quote(names[columns[0]])} is negative "
            f"in the row {quote(ids[rows[0]])}."
        )


def notes(data: Dataset, treatment: Treatment, repeated: list[np.ndarray]) -> list[str]:
    """Say what was read, what was done to it, and what a user may want to do otherwise."""
    said = list(data.notes)
    if treatment.log_normalise:
        said.append("Replaced each count by log(1 + 10,000 x count / row total).")
    if treatment.log_target:
        said.append("Modelled log(1 + target).")
    if treatment.scale:
        said.append("Scaled each feature by its standard deviation in the training rows.")
    if repeated:
        examples = "; ".join(listing([data.ids[row] for row in rows], 4) for rows in repeated[:5])
        said.append(
            f"Repeated or nearly repeated rows were held out together "
            f"({count(sum(map(len, repeated)), 'row')} in {count(len(repeated), 'set')}): "
            f"{examples}{'; and more' if len(repeated) > 5 else ''}."
        )
    return said + _advice(data, treatment)


def _advice(data: Dataset, treatment: Treatment) -> list[str]:
    advice = []
    rows = np.arange(len(data.ids))[:: max(len(data.ids) // 250, 1)]  # a sample is enough
    X = data.X[rows]
    preparation = Preparation.learn(X, scale=True)
    deviations = np.nan_to_num(preparation.divisors, posinf=0)  # type: ignore[arg-type]
    if len(data.features) >= 20 and not treatment.log_normalise:
        values, widest = stored(X), int(deviations.argmax())
        share = deviations[widest] ** 2 / (deviations @ deviations or 1)
        if _are_counts(values) and (sparse.issparse(X) or (values == 0).mean() > 0.2):
            advice.append("The features look like counts: consider --log-normalise.")
        elif share > 0.3 and not treatment.scale:
            advice.append(
                f"The feature {quote(data.features[widest])} holds {share:.0%} of all the "
                "variance. If the features have different units, add --scale."
            )
    X = preparation.apply(X)
    for name, y in zip(data.targets, data.y[rows].T, strict=True):
        y = np.nan_to_num(y - np.nanmean(y)) if np.isfinite(y).any() else np.zeros(len(y))
        copies = np.flatnonzero(np.abs(y @ X) > 0.999 * np.sqrt(len(y) * (y @ y)))
        if len(copies) and y.any():
            advice.append(
                f"The target {quote(name)} is almost a copy of "
                f"{listing([data.features[j] for j in copies], 3)}. If that will not be known "
                "when you predict, drop it with --ignore."
            )
    return advice


def _are_counts(values: np.ndarray) -> bool:
    """Whole numbers from 0 up, and larger than a genotype's."""
    return bool((values > 20).any() and not ((values < 0) | (np.floor(values) < values)).any())

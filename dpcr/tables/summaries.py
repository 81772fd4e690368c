"""Telling a row of totals or means from a sample that merely has such a name."""

from typing import Any

import numpy as np
import pandas as pd

from dpcr.tables.names import listing
from dpcr.tables.numbers import matches
from dpcr.tables.source import Source, column, numbers, only

_STATISTICS = {
    "sum": "(sub-?|grand )?totals?|sum",
    "mean": "mean|average|avg",
    "median": "median",
    "std": "sd|std|stdev|std dev|standard deviation|se|sem|cv|variance|range|n|count|[257][05]%",
    "min": "min|minimum",
    "max": "max|maximum",
}
_WHOLE, _WITHIN = "(?i)^({})[:.]*$", r"(?i)(^|[\W_])({})($|[\W_])"
_REACH = 64  # rows are searched in growing steps, so that many subtotals take linear time


def without_summaries(source: Source, features_in_rows: bool = False) -> Source:
    """Drop the rows, wherever they stand, whose numbers summarise other rows."""
    if source.matrix is not None:
        return source
    frame = source.frame
    wordy = [key for key in frame.columns[:3] if frame[key].dtype != float]
    labels = pd.DataFrame({key: column(source, key, typed=True) for key in wordy}, frame.index)
    values = frame.iloc[:, :: frame.shape[1] // 200 + 1].apply(numbers).reset_index(drop=True)
    summary = _named_summaries(labels, values, _WHOLE if features_in_rows else _WITHIN)
    values = np.nan_to_num(values.iloc[:, :: max(values.shape[1] // 20, 1)], posinf=0, neginf=0)
    # Subtotals under their rows, or above them (perhaps with a grand total last), then totals.
    for order in np.s_[:], np.s_[-2::-1], np.s_[::-1], np.s_[:]:
        rows = np.flatnonzero(~summary)[order]
        summary[rows[_sums(values[rows])]] = True
    found = labels[summary].itertuples(name=None)
    which = [next(filter(None, text), f"row {source.header_line + k + 1}") for k, *text in found]
    return only(source, ~summary, f"Skipped the summaries in {source.file}: {listing(which)}.")


def _named_summaries(labels: pd.DataFrame, values: pd.DataFrame, form: str) -> np.ndarray:
    """Return which rows name a statistic, and hold it for all rows or for those beside them."""

    def name(form: str, *statistics: str) -> Any:
        pattern = form.format("|".join(_STATISTICS[each] for each in statistics))
        return matches(labels.to_numpy(object).ravel(), pattern).reshape(labels.shape).any(axis=1)

    # Above the closing rows, N is north and Max a name.
    closing = np.logical_and.accumulate(name(_WHOLE, *_STATISTICS)[::-1])[::-1]
    named, summary = closing | name(form, "sum", "mean", "median"), np.zeros_like(closing)
    rows, samples = values[named].to_numpy(), values[~named]
    if not len(rows) or len(samples) < max(len(rows) / 2, 2):
        return summary
    low, high = samples.min().to_numpy(), samples.max().to_numpy()
    filled = (np.nan_to_num(rows) != 0) & (low < high)  # in counts, zeros agree by chance
    # Such a row may be left from before a filter, and then is only unlike any sample.
    stale = (closing | name(form, "sum") & (3 * len(rows) <= len(samples)))[named]
    unlike, needed = stale[:, None] & ((rows < low) | (rows > high)), filled.sum(axis=1) + ~stale
    for statistic in _STATISTICS:
        runs = samples.groupby(named.cumsum()[~named]).agg(statistic).reindex(range(len(rows) + 1))
        for expected in samples.agg(statistic), runs[:-1], runs[1:]:
            agree = filled & (unlike | (abs(rows - expected.to_numpy()) <= 0.03 * (high - low)))
            summary[named] |= name(form, statistic)[named] & (2 * agree.sum(1) >= needed.clip(1))
    summary[named] |= closing[named] & np.isnan(rows).all(axis=1)  # as a CV in per cent is
    return summary | np.logical_or.accumulate(summary & closing)


def _sums(values: np.ndarray) -> list[int]:
    """Return the rows of any name that add up those since the last, as no sample does by chance."""
    found, reach = [-1], _REACH
    while len(rest := values[found[-1] + 1 :][:reach]) > 2:
        close = abs(rest.cumsum(axis=0) - 2 * rest) < 1e-3 * abs(rest)
        at = 2 + np.flatnonzero(close[2:].sum(axis=1) >= 2)
        telling = (close[at] & ((abs(rest[at]) > 20) | (rest[at] % 1 != 0))).sum(axis=1)
        filled = (rest[at] != 0).sum(axis=1)
        most = (telling >= 3) & (2 * close[at].sum(axis=1) >= filled)  # a year has no sum
        hits = at[most | ((telling == 2) & (filled == 2) & (at > 4))]
        if not len(hits) and len(rest) < reach:
            break
        found += [found[-1] + 1 + hit for hit in hits[:1]]
        reach = _REACH if len(hits) else _REACH * reach
    return found[1:]

"""Does de-flooring help on this table? Paired, nested cross-validation of it and its rivals."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from tqdm import tqdm

from dpcr.errors import InputError
from dpcr.regression.folds import Split
from dpcr.regression.methods import held_out_predictions
from dpcr.regression.problem import Problem
from dpcr.regression.tuned import DeflooredPCRCV
from dpcr.regression.verdict import Evidence, Verdict, judge

_REPEAT_UP_TO = 2_000  # rows; with more, one pass through the folds is steady enough


class Floor(NamedTuple):
    """The mean floor (38) below dPCR's best cutoff, on all the rows.

    The cutoff is at most 20, and a quarter of the rows: the last few eigenvalues of any spectrum
    look level.

    Attributes
    ----------
    rank : int
    level : float
    size : float
        The floor as a share of the last retained eigenvalue.
    width : float
        The discarded eigenvalues' standard deviation over their mean. A sharp floor's is small.
    """

    rank: int
    level: float
    size: float
    width: float

    @classmethod
    def of(cls, spectrum: np.ndarray, errors: np.ndarray, rows: int) -> "Floor":
        """Measure it from the positive eigenvalues and a (rank, multiplier) path of errors."""
        eigenvalues = np.pad(spectrum, (0, rows - 1 - len(spectrum)))
        leading = errors[1 : min(20, rows // 4) + 1]
        rank = 1 + int(leading.min(axis=1).argmin()) if len(leading) else 1
        discarded = eigenvalues[rank:]
        if not discarded.any():
            return cls(rank, 0.0, 0.0, np.nan)
        level = discarded.mean()
        return cls(rank, level, level / eigenvalues[rank - 1], (discarded / level).std())

    def __str__(self) -> str:
        if not self.level:
            return f"There is no floor: rank {self.rank} holds all the variance."
        shape = "sharp" if self.width <= 0.3 else "fairly broad" if self.width <= 1 else "broad"
        return (
            f"Floor size: {self.level:.3g}, or {self.size:.0%} of eigenvalue {self.rank}. "
            f"Sharpness: the later eigenvalues vary by {self.width:.0%} of the "
            f"floor, which is {shape}."
        )


@dataclass(frozen=True, eq=False)
class Outcome:
    """The comparison for one target.

    Attributes
    ----------
    evidence : Evidence
        Every method's error on every fold.
    held_out : DataFrame
        Each tested row's observed value and predictions, from the first pass through the folds.
    model : DeflooredPCRCV
        Fitted to all the rows, for plots. This target is number `column` among the model's.
    """

    target: str
    rows: int
    verdict: Verdict
    evidence: Evidence
    floor: Floor
    held_out: pd.DataFrame
    model: DeflooredPCRCV
    column: int

    @property
    def table(self) -> pd.DataFrame:
        """Errors by method, and the paired differences in MSE from ridge and from PCR."""
        evidence, rows = self.evidence, {}
        for method in evidence.errors:
            mse = evidence.mse(method)
            row = {"mse": mse, "rmse": np.sqrt(mse), "r2": 1 - mse / evidence.mse("mean")}
            for other in ("ridge", "PCR"):
                gap, name = evidence.difference(method, other), f"minus_{other.lower()}"
                row[name], row[f"{name}_se"] = gap.mean, gap.standard_error
                row[f"{name}_lower"] = gap.mean - gap.margin
                row[f"{name}_upper"] = gap.mean + gap.margin
            rows[method] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def summary(self) -> dict[str, list[str]]:
        """Return the main columns of `table`, rounded for reading."""
        evidence, table = self.evidence, self.table

        def change(method: str, other: str) -> str:
            gap, unit = evidence.difference(method, other), evidence.mse(other)
            if method in (other, "mean") or unit <= 1e-9 * evidence.mse("mean"):
                return "-"
            return f"{gap.mean / unit:+z,.1%} ± {gap.margin / unit:,.1%}"

        return {
            "method": list(table.index),
            "MSE": [f"{value:#.4g}".rstrip(".") for value in table.mse],
            "RMSE": [f"{value:#.4g}".rstrip(".") for value in table.rmse],
            "R²": [f"{value:z.3f}" for value in table.r2],
        } | {f"MSE vs {o}": [change(m, o) for m in table.index] for o in ("ridge", "PCR")}

    def __str__(self) -> str:
        table = pd.DataFrame(self.summary()).set_index("method").rename_axis(None)
        return "\n\n".join(
            [
                f"Target {self.target!r}, {self.rows:,} rows\n{self.verdict}",
                table.to_string(col_space=dict(zip(table, (8, 8, 7, 18, 18), strict=True))),
                str(self.floor),
            ]
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found. Print it, read `table` and `verdict`, or index it by target.

    Attributes
    ----------
    outcomes : list of Outcome
        One for each target.
    method : str
        How the folds and intervals were made.
    repeated : list of arrays
        Each set of rows that repeat one another, and so were kept in one fold.
    row_norms : (n,) array
        Each prepared row's distance from the mean row.
    """

    outcomes: list[Outcome]
    method: str
    repeated: list[np.ndarray]
    row_norms: np.ndarray

    def __iter__(self) -> Iterator[Outcome]:
        return iter(self.outcomes)

    def __getitem__(self, target: str) -> Outcome:
        return {outcome.target: outcome for outcome in self}[target]

    @property
    def verdict(self) -> Verdict:
        """The verdict, if there is one target."""
        if len(self.outcomes) > 1:
            raise InputError("there are several targets; use comparison[target].verdict")
        return self.outcomes[0].verdict

    @property
    def table(self) -> pd.DataFrame:
        """One row for each target and method."""
        tables = [
            outcome.table.assign(
                rows=outcome.rows,
                **{f"floor_{name}": value for name, value in outcome.floor._asdict().items()},
                use=outcome.verdict.use,
                verdict=outcome.verdict.headline,
            )
            for outcome in self
        ]
        return pd.concat(
            tables, keys=[each.target for each in self], names=["target"]
        ).reset_index()

    def __repr__(self) -> str:
        return "\n\n".join([*map(str, self), self.method])


def compare(
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    forward: bool = False,
    times: ArrayLike | None = None,
    scale: bool = False,
    log_normalise: bool = False,
    lasso: bool = False,
    folds: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Comparison:
    """Compare the mean, PCR, dPCR, the blend, ridge and PLS on the same held-out rows.

    Filling, scaling and all tuning see only each fold's training rows. Rows that repeat one
    another stay in one fold. On pure noise the chance of naming a winner is below 1 in 20.

    Parameters
    ----------
    X : (n, p) array, data frame or sparse matrix
        NaN is filled with the training rows' mean.
    y : (n,) or (n, t) array, series or data frame
        Each target uses the rows where it is not NaN.
    groups : (n,) array, optional
        Rows with the same label are held out together, in tuning too.
    forward : bool, default=False
        The rows are in time order, so train only on earlier ones.
    times : (n,) array of numbers or dates, optional
        As `forward`, in this order. Rows with the same time are held out together.
    scale : bool, default=False
        Divide each feature by its standard deviation.
    log_normalise : bool, default=False
        Replace counts by ``log(1 + 10000 * count / row total)``.
    lasso : bool, default=False
        Add the lasso, which is far slower than the rest.
    folds : int, optional
        By default 5, or 10 if they are forward-only and so cannot be reshuffled.
    repeats : int, optional
        How often to reshuffle the folds: by default 3 times, or once above 2,000 rows.
    seed : int, default=0
    progress : bool, default=False
        Show a progress bar on standard error.

    Returns
    -------
    Comparison
    """
    for name, value, least in ("folds", folds, 3), ("repeats", repeats, 1), ("seed", seed, 0):
        optional = name != "seed" and value is None
        if not optional and not (isinstance(value, Integral) and int(value) >= least):
            raise InputError(f"{name} must be a whole number from {least} up, not {value!r}")
    problem = Problem.of(X, y, groups, forward, times, scale, log_normalise)
    folds = folds or (5 if problem.times is None else 10)
    plans = []
    for rows, columns in problem.cohorts():
        passes = repeats or (3 if len(rows) <= _REPEAT_UP_TO else 1)
        plans.append((rows, columns, problem.outer_folds(rows, folds, passes, seed)))

    outcomes = {}
    steps = sum(len(splits) + 1 for *_, splits in plans)
    with tqdm(total=steps, desc="comparing", leave=False, delay=0.5, disable=not progress) as bar:
        for rows, columns, splits in plans:
            predictions = []
            for train, test in splits:
                predictions.append(_predict(problem, train, test, columns, lasso, seed))
                bar.update()
            model = DeflooredPCRCV(cv=problem.inner_folds(rows, seed))
            model.fit(problem.prepared(rows)[0], problem.Y[rows][:, columns])
            for k, column in enumerate(columns):
                outcomes[column] = _outcome(problem, rows, splits, predictions, model, k, column)
            bar.update()
    ordered = [outcomes[column] for column in sorted(outcomes)]
    method = _describe(ordered[0].evidence, problem, groups is not None)
    return Comparison(ordered, method, problem.repeated, problem.row_norms())


def _predict(
    problem: Problem,
    train: np.ndarray,
    test: np.ndarray,
    columns: list[int],
    lasso: bool,
    seed: int,
) -> dict[str, np.ndarray]:
    X, preparation = problem.prepared(train)
    return held_out_predictions(
        X,
        problem.Y[train][:, columns],
        preparation.apply(problem.X[test]),
        cv=problem.inner_folds(train, seed),
        lasso=lasso,
    )


def _outcome(
    problem: Problem,
    rows: np.ndarray,
    splits: list[Split],
    predictions: list[dict[str, np.ndarray]],
    model: DeflooredPCRCV,
    k: int,
    column: int,
) -> Outcome:
    """Weigh the evidence for target `column`, which is the k-th of those fitted together."""
    y, name = problem.Y[:, column], problem.targets[column]
    frames = [
        pd.DataFrame({"observed": y[test]} | {m: fold[m][:, k] for m in fold}, index=test)
        for (_, test), fold in zip(splits, predictions, strict=True)
    ]
    errors = {
        method: np.array([np.mean((frame[method] - frame.observed) ** 2) for frame in frames])
        for method in predictions[0]
    }
    if not errors["mean"].any():
        raise InputError(f"The target {name!r} is constant on the rows that can be tested.")
    trained, tested = np.array([[len(side) for side in split] for split in splits]).T
    # Reshuffling a few groups makes many folds, but no new information.
    freedom = min(len(splits), len(np.unique(problem.groups[rows]))) - 1
    evidence = Evidence(errors, tested, trained, freedom, len(problem.targets))
    held_out = pd.concat(frames)
    held_out = held_out[~held_out.index.duplicated()].sort_index()
    floor = Floor.of(model.spectrum_, model.mse_path_[k], len(rows))
    return Outcome(name, len(rows), judge(evidence), evidence, floor, held_out, model, k)


def _describe(evidence: Evidence, problem: Problem, grouped: bool) -> str:
    kind = "shuffled" if problem.times is None else "forward-only"
    level = 100 * evidence.coverage
    return (
        f"Errors are from {len(evidence.tested)} {kind} folds"
        f"{' of whole groups' if grouped else ''}, with every method tuned inside the training "
        f"rows. ± gives a {level:.{4 if level > 99.9 else 3}g}% interval for the paired "
        "difference, widened for the folds' overlap and for the number of comparisons."
    )

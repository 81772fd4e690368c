# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does de-flooring help on this table?

# %% tags=["parameters"]
table = "myoblasts"  # a file, or a bundled table: myoblasts, gasoline or wheat
target = ""  # the columns to predict: a name, a list a,b or a pattern; optional if bundled
ignore = ""  # columns that are not features, written the same way
groups = ""  # a column whose rows are held out together
forward = False  # whether the rows are in time order
scale = False  # divide each feature by its standard deviation
log_normalise = False  # whether the features are counts
log_target = False  # model log(1 + target)
lasso = False  # compare the lasso too
seed = 0  # shuffles the folds
saved_study = ""  # how dpcr compare --report hands over its results; leave empty

# %% tags=["parameter-checks", "hide-input"]
from dpcr.book import require

bundled = table in ("myoblasts", "gasoline", "wheat")
require.that(bundled or target, "target must name the column to predict")
require.integer("seed", seed)

# %% tags=["hide-input"]
import pickle
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from dpcr import datasets, plots, style
from dpcr.book import show
from dpcr.book.report import literal
from dpcr.commands.compare import study
from dpcr.commands.inputs import Treatment
from dpcr.tables.dataset import Layout

if saved_study:
    result = pickle.loads(Path(saved_study).read_bytes())
else:
    show.text(
        "This chapter is the page that `dpcr compare TABLE --target COL --report FILE` writes "
        "about [a table of your own](../docs/your-table.md). Here it reads "
        f"{'the bundled table ' if bundled else ''}{literal(table)}."
    )
    path = datasets.path(table) if bundled else table
    layout = Layout(
        target=[target or datasets.load(table)[1].name],
        ignore=[ignore] if ignore else [],
        groups=groups or None,
        forward=forward,
    )
    treatment = Treatment(scale, log_normalise, log_target, seed)
    result = study(path, layout, treatment, lasso=lasso, progress=True)
    if bundled:
        result = replace(result, notes=[note.replace(str(path), table) for note in result.notes])

comparison = result.comparison
plotted = comparison.outcomes[:6]


def introduce(outcome):
    if len(comparison.outcomes) > 1:
        show.text(f"**Target: {literal(outcome.target)}**")


# %% [markdown]
# ## The verdict

# %% tags=["hide-input"]
for outcome in comparison:
    verdict = outcome.verdict
    show.text(
        f"For {literal(outcome.target)} ({outcome.rows:,} rows): "
        f"**{verdict.headline}** {verdict.reason}"
    )
for advice in result.advice:
    show.text(literal(advice))

# %% [markdown]
# ## The errors
#
# Every method predicts the same held-out rows. PCR keeps the leading principal components. dPCR
# also subtracts the *floor*, the amount by which many weak features inflate every eigenvalue. The
# blend averages dPCR and ridge fits by their validation error.
#
# R² is the share of the mean's squared error that a method removes. A method clearly beats ridge
# when its whole interval lies left of zero.

# %% tags=["hide-input"]
for outcome in comparison:
    introduce(outcome)
    show.table(outcome.summary())
    if outcome not in plotted:
        continue
    rivals = outcome.table.drop(["mean", "ridge"])[::-1]
    fig, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.2))
    for method, row in rivals.iterrows():
        look = style.METHODS[method] | {"linestyle": "none", "markersize": 6}
        margin = row.minus_ridge_upper - row.minus_ridge
        left.errorbar([row.minus_ridge], [method], xerr=margin, **look)
    left.axvline(0, **style.GUIDE)
    left.set(xlabel="squared error minus ridge's")
    left.margins(y=0.15)
    method = "blend" if outcome.verdict.use == "mean" else outcome.verdict.use
    observed = outcome.held_out.observed
    right.plot(observed, outcome.held_out[method], "o", color=style.BLUE, markersize=3, alpha=0.6)
    right.axline((observed.mean(), observed.mean()), slope=1, **style.GUIDE)
    right.set(xlabel="observed", ylabel=f"predicted when held out ({method})")
    show.figure(
        fig,
        f"errors-{plotted.index(outcome) + 1}",
        "Each method's error minus ridge's, with its interval; predicted against observed.",
    )
show.text(comparison.method)
if len(comparison.outcomes) > len(plotted):
    show.text(f"Only the first {len(plotted)} targets are plotted.")

# %% [markdown]
# ## The floor
#
# De-flooring can gain only if the floor is *large*, a good share of the eigenvalues that are kept,
# and *sharp*, so that the spectrum ends in a level run. Neither ensures a gain: the errors above
# decide. On the right, a correction helps if its curve dips below the lowest point of PCR's.

# %% tags=["hide-input"]
for number, outcome in enumerate(plotted, 1):
    introduce(outcome)
    fig, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.2))
    spectrum, floor = outcome.model.spectrum_, outcome.floor
    left.semilogy(np.arange(1, len(spectrum) + 1), spectrum, "o", color=style.BLUE, markersize=3)
    left.axvline(floor.rank + 0.5, **style.GUIDE, label=f"cutoff at rank {floor.rank}")
    if floor.level:
        left.axhline(floor.level, color=style.VERMILION, linestyle="--", label="floor")
    left.set(xlabel="component", ylabel="eigenvalue")
    left.legend()
    plots.plot_validation(outcome.model, right, target=outcome.column)
    show.figure(
        fig,
        f"floor-{number}",
        "The spectrum with its floor; validation error by rank for each correction.",
    )
    show.text(str(outcome.floor))

# %% [markdown]
# ## What was read

# %% tags=["hide-input"]
show.text("\n".join(f"- {literal(note)}" for note in result.notes))

# %% [markdown]
# ## The rows
#
# Two things spoil a floor. A row that repeats another adds a zero eigenvalue, and would make
# validation too easy if the two were parted. Rows of very unequal length each bring a floor of
# their own, which no single correction removes.

# %% tags=["hide-input"]
norms = comparison.row_norms
fig, ax = plt.subplots(figsize=(6.4, 2.4))
ax.hist(norms, bins=40, range=(0, 1.02 * norms.max()), color=style.BLUE)
ax.set(xlabel="distance from the mean row", ylabel="rows")
show.figure(fig, "row-norms", "A histogram of the rows' distances from the mean row.")
low, high = np.quantile(norms, [0.05, 0.95])
repeats = sum(map(len, comparison.repeated))
show.text(
    f"Nine rows in ten lie between {low:.3g} and {high:.3g} from the mean row. "
    + (f"{repeats:,} rows are repeats, as listed above." if repeats else "No row repeats another.")
)

# %% [markdown]
# ## Limits
#
# - The verdict is about new rows like these. If rows come in batches, families or donors, or in
#   time order, say so with `--groups`, `--forward` or `--time`. Otherwise the errors may be too low.
# - The intervals are cautious, so a small table can hide a real gain.
# - Trying many options and keeping the best verdict brings chance back in.
#
# ## Try it
#
# Spectra, where de-flooring has nothing to offer; then predictions for new rows of your own.
#
# ```console
# $ dpcr run your_data -p table gasoline --out gasoline
# $ dpcr predict train.csv new.csv --target yield --out predictions.csv
# ```

"""Sentences, tables and figures that read the same in the book, in JupyterLab and in a rerun.

Importing this module sets the book's plot style. If the environment variable ``DPCR_OUTPUT``
names a folder, figures and named tables are saved there too.
"""

import io
import math
import os
from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

from dpcr.style import SETTINGS

plt.rcParams.update(SETTINGS)


def text(markdown: str) -> None:
    """Show a sentence whose numbers are computed, so that it stays true on a rerun."""
    display({"text/markdown": markdown}, raw=True)


def table(columns: Mapping[str, Any], digits: int = 3) -> None:
    """Show columns (a dict or a data frame) as Markdown, rounded so that any machine agrees."""
    cells = [[_cell(value, digits) for value in columns[name]] for name in columns]
    rule = [":--" if _is_text(column) else "--:" for column in cells]
    rows = [[str(name) for name in columns], rule, *zip(*cells, strict=True)]
    text("\n".join(f"| {' | '.join(row)} |" for row in rows))


def estimate(mean: float, error: float) -> str:
    """``mean ± error``, both rounded at the error's second digit."""
    if not error > 1e-9 * abs(mean):
        return _cell(float(mean), 3)
    places = min(max(1 - math.floor(math.log10(error)), 0), 12)
    return f"{mean:z,.{places}f}\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{error:,.{places}f}"


def figure(fig: Figure, name: str, description: str) -> None:
    """Show a figure and close it. The description is for readers who cannot see it."""
    png = io.BytesIO()
    fig.savefig(png, format="png", dpi=150)
    if target := output_path(f"figures/{name}.png"):
        target.write_bytes(png.getvalue())
        fig.savefig(target.with_suffix(".pdf"), metadata={"CreationDate": None})
    plt.close(fig)
    display(
        {"image/png": png.getvalue(), "text/plain": f"Figure: {description}"},
        raw=True,
        metadata={"image/png": {"alt": description}},
    )


def output_path(name: str) -> Path | None:
    """Where this run keeps the file `name`, or None if it keeps no files."""
    if not (folder := os.environ.get("DPCR_OUTPUT")):
        return None
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _cell(value: Any, digits: int) -> str:
    if isinstance(value, str) or str(value) in ("True", "False"):
        return {"True": "yes", "False": "no"}.get(str(value), value)
    if isinstance(value, Integral):
        return f"{value:,}"
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "–"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if 10**digits <= abs(rounded) < 1e12 else f"{rounded:z.{digits}g}"


def _is_text(column: list[str]) -> bool:
    return any(cell[:1].isalpha() or cell[:1] in ("$", "[", "(", "*") for cell in column)

"""A file's cells, before any column has a role."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from dpcr.errors import InputError
from dpcr.tables.names import Lookup, count, listing, quote

MAX_CELLS = 100_000_000


@dataclass
class Table:
    """Every cell of a file as a number where it is one, and as it was typed.

    Attributes
    ----------
    source : str
        The file, for messages.
    names : list of p str
    numbers : (n, p) array or sparse array
        NaN where a cell is missing or is no finite number.
    words : dict
        For each column that has any, the rows whose cells are neither numbers nor missing.
    cell : callable
        The text in a row and a column.
    lines : (n,) array
        Each row's number as a spreadsheet shows it.
    header_line : int
        The header's number.
    percentages : (n, p) array or None
        The cells that were typed with a per cent sign, if any were.
    indexed : bool
        Whether the format itself says that the first column identifies the rows.
    annotations : int
        How many leading columns the format keeps apart from the features.
    """

    source: str
    names: list[str]
    numbers: Any
    words: dict[int, np.ndarray]
    cell: Callable[[int, int], str]
    lines: np.ndarray
    header_line: int = 0
    percentages: np.ndarray | None = None
    indexed: bool = False
    annotations: int = 0
    transposed: bool = False
    notes: list[str] = field(default_factory=list)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.names)

    def find(self, name: str) -> int:
        """Return the position of the one column called `name`."""
        found = self.prefer_annotations(self.lookup(name))
        if not found:
            raise self.lacks(name)
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns called {quote(name)}.")
        return found[0]

    def prefer_annotations(self, columns: list[int]) -> list[int]:
        """Take a protein in `obs`, say, over the gene of the same name."""
        return [j for j in columns if j < self.annotations] or columns

    def lacks(self, name: str) -> InputError:
        """Return the error for an unknown column, with the likeliest remedy."""
        if not self.transposed and Lookup(self.text(0))(name):
            advice = "A row has that name: if features are in rows, add --transpose."
        else:
            advice = self.lookup.suggest(name)
        return InputError(f"{self.source} has no column {quote(name)}. {advice}")

    def text(self, column: int) -> list[str]:
        """Return a column as it was typed."""
        return [self.cell(row, column) for row in range(len(self.lines))]

    def values(self, column: int) -> np.ndarray:
        """Return a column as numbers, shape (n,)."""
        values = self.numbers[:, [column]]
        return np.ravel(values if isinstance(values, np.ndarray) else values.toarray())

    def ids(self, candidates: list[int]) -> list[str]:
        """Return the first candidate column, or else row numbers in which blank rows count."""
        if candidates:
            return self.text(candidates[0])
        return [str(line - self.header_line) for line in self.lines]

    def take(self, rows: np.ndarray, columns: list[int]) -> Any:
        """Return a copy of some numbers."""
        if isinstance(self.numbers, np.ndarray):
            return self.numbers[rows[:, None], np.array(columns)]
        return self.numbers[rows][:, columns]

    def has_any(self, columns: list[int]) -> np.ndarray:
        """Return which rows have a number in any of `columns`."""
        if isinstance(self.numbers, np.ndarray):
            return np.asarray(~np.isnan(self.numbers)[:, columns].all(axis=1))
        return np.ones(len(self.lines), dtype=bool)

    def with_percentages(self, columns: list[int]) -> set[str]:
        """Return the names of those `columns` that hold a per cent sign."""
        signs = self.percentages
        return {self.names[j] for j in columns if signs is not None and signs[:, j].any()}

    def is_text(self, column: int) -> bool:
        """Whether words outnumber numbers. Otherwise they count as typing mistakes."""
        if column not in self.words:
            return False
        return len(self.words[column]) > np.isfinite(self.values(column)).sum()

    def counts_rows(self, column: int) -> bool:
        """Whether a column runs 0, 1, 2, ... or 1, 2, 3, ..."""
        values = self.values(column)
        return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())

    def head(self, rows: int, note: str) -> "Table":
        """Return the first `rows` rows, with a note that says why."""
        return replace(
            self,
            numbers=self.numbers[:rows],
            words={j: at[at < rows] for j, at in self.words.items() if at[0] < rows},
            lines=self.lines[:rows],
            percentages=None if self.percentages is None else self.percentages[:rows],
            notes=[*self.notes, note],
        )

    def place(self, row: int, column: int) -> str:
        """Say where a cell is in the file."""
        name = quote(self.names[column])
        if self.transposed:
            return f"{self.source}, row {name}, column {quote(self.cell(row, 0))}"
        first = self.cell(row, 0) if column and self.is_text(0) else ""
        label = f" ({quote(first)})" if first else ""
        return f"{self.source}, row {self.lines[row]}{label}, column {name}"

    def require_numbers(self, columns: list[int], advice: str = "") -> None:
        """Refuse the first cell of `columns` that is neither a number nor missing."""
        faults = [(self.words[j][0], j) for j in columns if j in self.words]
        if faults:
            row, column = min(faults)
            others = sum(len(self.words[j]) for _, j in faults) - 1
            also = f" (nor {'is' if others == 1 else 'are'} {count(others, 'other cell')})"
            raise InputError(
                f"{self.place(row, column)}: {quote(self.cell(row, column))} is not a finite "
                f"number{also if others else ''}. Correct it or leave it empty{advice}."
            )

    def transpose(self, skipped: set[int]) -> "Table":
        """Turn a table of features in rows, without its `skipped` and its text columns."""
        if self.annotations:
            raise InputError(f"{self.source} has its cells in rows already; drop --transpose.")
        # Row numbers, as pandas and R write them, may come before the features' names.
        labels = int(not self.names[0] and self.counts_rows(0) and self.is_text(1))
        others = range(labels + 1, len(self.names))
        unused = {j for j in others if j in skipped or self.is_text(j)}
        kept = [j for j in others if j not in unused]
        if not kept:
            raise InputError(f"{self.source} has no column of numbers to turn into a row.")
        numbers = np.full((len(kept), len(self.lines) + 1), np.nan)
        numbers[:, 1:] = self.numbers[:, kept].T
        words: dict[int, list[int]] = {0: list(range(len(kept)))}
        for row, column in enumerate(kept):
            for line in self.words.get(column, ()):
                words.setdefault(int(line) + 1, []).append(row)
        percentages = self.percentages
        if percentages is not None:
            percentages = np.pad(percentages[:, kept].T, ((0, 0), (1, 0)))
        names, cell = self.names, self.cell
        dropped = listing([names[j] for j in sorted(unused)])
        remark = f"Not used (text or ignored, before transposing): {dropped}."
        return Table(
            self.source,
            ["id", *self.text(labels)],
            numbers,
            {column: np.array(rows) for column, rows in words.items()},
            lambda row, column: cell(column - 1, kept[row]) if column else names[kept[row]],
            np.array(kept) + 1,
            percentages=percentages,
            indexed=True,
            transposed=True,
            notes=[*self.notes, remark] if unused else self.notes,
        )


def require_size(source: str, cells: int) -> None:
    """Refuse a table past the stated limit."""
    if cells > MAX_CELLS:
        raise InputError(f"{source} is past the limit of {MAX_CELLS:,} cells.")

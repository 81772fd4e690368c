"""How time and memory grow with the features, up to a table larger than the memory allowed."""

import multiprocessing
import resource
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import duration, header, row, seconds, table
from dpcr import DeflooredBlend, DeflooredPCR, DeflooredPCRCV

MODELS = DeflooredPCR(10, margin=0), DeflooredPCRCV(), DeflooredBlend()
MEMORY_CAP = 2 * 10**9


def growth() -> None:
    """Time, and peak memory beyond X, as the features grow tenfold."""
    header("Estimator", "Table", "Time", "Peak memory", "Share of X")
    for model in MODELS:
        for p, mean in (20_000, 0), (20_000, 100), (200_000, 0):
            X, y = table(500, p)
            X += mean
            tracemalloc.start()
            model.fit(X, y)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            row(
                f"`{type(model).__name__}`",
                f"500 × {p:,}" + (f", means of {mean}" if mean else ""),
                duration(seconds(model.fit, X, y)),
                f"{peak / 1e6:.0f} MB",
                f"{peak / X.nbytes:.0%}",
            )


def capped() -> None:
    """A memory-mapped float32 table of 1,000 × 1,000,000 (4 GB), with 2 GB of memory allowed."""
    header("Estimator", "Fit", "Peak allocated")
    with TemporaryDirectory() as folder:
        path = Path(folder, "X.npy")
        X = np.lib.format.open_memmap(path, "w+", np.float32, (1_000, 1_000_000))
        rng = np.random.default_rng(0)
        factor, loadings = rng.standard_normal(len(X)), 0.05 * rng.standard_normal(X.shape[1])
        for values, score in zip(X, factor, strict=True):
            values[:] = rng.standard_normal(len(values), np.float32) + score * loadings
        X.flush()
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(_fit_under_cap, (path, factor))


def _fit_under_cap(path: Path, y: np.ndarray) -> None:
    # Linux counts every private allocation against this limit, but not a read-only map.
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    for model in MODELS[0], MODELS[2]:
        tracemalloc.start()
        start = time.perf_counter()
        model.fit(np.load(path, mmap_mode="r"), y)
        elapsed, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        row(f"`{type(model).__name__}`", duration(elapsed), f"{peak / 1e6:.0f} MB")

"""Repeat an experiment on independent seeds, with the same result for any number of workers."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator, SeedSequence
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

BATCHES = 16
_threads = ThreadpoolController()


def replicate(
    experiment: Callable[[Generator], dict[str, Any]],
    replications: int,
    seed: int,
    label: str,
    n_jobs: int = 1,
) -> dict[str, NDArray]:
    """Run ``experiment(rng)`` many times, and stack what it returns under each name.

    Everything that one call returns comes from the same draw, so comparisons are paired. Each
    replication has its own stream, spawned from `seed` and `label`: experiments with different
    labels are independent, and adding one never changes another.
    """
    streams = SeedSequence([seed, zlib.crc32(label.encode())]).spawn(replications)
    size = -(-replications // BATCHES)
    jobs = (
        delayed(_run)(experiment, streams[start : start + size])
        for start in range(0, replications, size)
    )
    results: list[dict[str, Any]] = []
    with tqdm(total=replications, desc=label, leave=False, delay=1) as progress:
        for batch in Parallel(n_jobs, return_as="generator")(jobs):
            results += batch
            progress.update(len(batch))
    return {name: np.array([result[name] for result in results]) for name in results[0]}


def mean_and_error(samples: ArrayLike) -> tuple[NDArray, NDArray]:
    """The mean over the first axis, and its standard error."""
    samples = np.asarray(samples, float)
    return samples.mean(axis=0), samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def _run(
    experiment: Callable[[Generator], dict[str, Any]], streams: list[SeedSequence]
) -> list[dict[str, Any]]:
    # One BLAS thread fixes the order of every sum, and is faster at these sizes anyway.
    with _threads.limit(limits=1, user_api="blas"):
        return [experiment(np.random.default_rng(stream)) for stream in streams]

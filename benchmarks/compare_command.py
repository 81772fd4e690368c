"""`dpcr compare` on a 500 x 20,000 CSV file, beside pandas and scikit-learn's GridSearchCV.

    python benchmarks/compare_command.py [--rows N] [--features N] [--peer-folds N]

Each job runs in a process of its own, on one thread, and is charged its CPU time and peak memory.
The peer's 15 folds all cost the same, so by default one is timed and counted 15 times. Its grids
are far coarser than dpcr's and it leaves out dPCR and the blend, both of which flatter it.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

FOLDS = 15

MAKE = """
import sys, numpy as np
rows, features = map(int, sys.argv[2:])
rng = np.random.default_rng(0)
factors = rng.standard_normal((rows, 3))
X = 0.05 * factors @ rng.standard_normal((3, features)) + rng.standard_normal((rows, features))
y = factors.sum(axis=1) + 0.3 * rng.standard_normal(rows)
with open(sys.argv[1], "w") as file:
    print("id,y", *(f"g{j}" for j in range(features)), sep=",", file=file)
    for i, row in enumerate(np.column_stack([y, X]).tolist()):
        print(f"r{i}", *map(repr, row), sep=",", file=file)
"""

READERS = {
    "dpcr": "from dpcr.tables.read import read_table as read",
    "pandas.read_csv": "from pandas import read_csv as read",
    "pyarrow.csv": "from pyarrow.csv import ReadOptions, read_csv\n"
    "read = lambda path: read_csv(path, ReadOptions(use_threads=False, block_size=2**28))",
}
TIME_READER = """
import sys, time
start = time.process_time()
read(sys.argv[1])
print(time.process_time() - start)
"""

PEER = """
import sys, time
from itertools import islice
import numpy as np, pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, RepeatedKFold
from sklearn.pipeline import make_pipeline

frame = pd.read_csv(sys.argv[1], index_col="id")
y, X = frame.pop("y").to_numpy(), frame.to_numpy()
searches = [
    (make_pipeline(PCA(), LinearRegression()), {"pca__n_components": [1, 2, 3, 5, 10, 20]}),
    (Ridge(), {"alpha": np.geomspace(1e0, 1e6, 7)}),
    (PLSRegression(scale=False), {"n_components": [1, 2, 3, 5, 10]}),
]
start = time.process_time()
for train, test in islice(RepeatedKFold(n_repeats=3, random_state=0).split(X), int(sys.argv[2])):
    for model, grid in searches:
        search = GridSearchCV(model, grid, scoring="neg_mean_squared_error")
        search.fit(X[train], y[train]).score(X[test], y[test])
print(time.process_time() - start)
"""


def measure(*arguments: object) -> tuple[float, float, str]:
    """Run Python, and return its CPU seconds, its peak megabytes and what it printed."""
    one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | one_thread
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("a job failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--features", type=int, default=20_000)
    parser.add_argument("--peer-folds", type=int, default=1, choices=range(FOLDS + 1))
    options = parser.parse_args()

    def show(job: str, seconds: float, megabytes: float) -> None:
        print(f"| {job} | {seconds:,.1f} | {megabytes:,.0f} |", flush=True)

    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        measure("-c", MAKE, path, options.rows, options.features)
        print(f"{options.rows:,} x {options.features:,}, {path.stat().st_size / 1e6:,.0f} MB\n")
        print("| Job | CPU seconds | Peak MB |\n|---|--:|--:|")
        for name, reader in READERS.items():
            _, peak, seconds = measure("-c", reader + TIME_READER, path)
            show(f"Reading: {name}", float(seconds), peak)
        ours, peak, _ = measure("-m", "dpcr", "compare", path, "--target", "y")
        show("dpcr compare", ours, peak)
        if options.peer_folds:
            total, peak, in_folds = measure("-c", PEER, path, options.peer_folds)
            total += float(in_folds) * (FOLDS / options.peer_folds - 1)
            show(f"pandas and GridSearchCV ({options.peer_folds} of {FOLDS} timed)", total, peak)
            print(f"\ndpcr compare is {total / ours:.0f} times faster.")


if __name__ == "__main__":
    main()

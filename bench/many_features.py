"""Measures the peak memory and the time of `mvtta run --features` on large tables.

    python bench/many_features.py build/mvtta /tmp/features --rows 100000 1000000

It needs NumPy, and room in the folder for one table at a time. Options after `--` go to mvtta.
"""

import argparse
import itertools
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

COLUMNS = 768
ROWS_AT_ONCE = 10_000


def write_data(
    folder: Path, rows: int, views: int, classes: int, kind: str, columns: int = COLUMNS
) -> None:
    """Writes a manifest, and features that are noise around a centre for each class."""
    random = np.random.default_rng(0)
    centres = 0.1 * random.standard_normal((classes, columns), dtype=np.float32)
    labels = np.arange(rows) // views % classes
    dtype, _, order = kind.partition("-")
    table = np.empty((rows, columns), dtype, order="F" if order else "C")
    for first in range(0, rows, ROWS_AT_ONCE):
        some = centres[labels[first : first + ROWS_AT_ONCE]]
        table[first : first + len(some)] = some + random.standard_normal(some.shape, np.float32)
    np.save(folder / "features.npy", table)
    with (folder / "manifest.csv").open("w") as manifest:
        manifest.write("sample,label,view\n")
        for row, label in enumerate(labels):
            manifest.write(f"sample-{row // views},class-{label},view-{row % views}\n")


def measure(command: list[str]) -> tuple[float, float]:
    """Runs the command, and gives its peak resident bytes and its processor seconds."""
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime


def main() -> None:
    kinds = [f"float{bits}{order}" for bits in (16, 32, 64) for order in ("", "-fortran")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mvtta")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--views", type=int, default=4)
    parser.add_argument("--classes", type=int, default=10)
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=["float16-fortran", "float32"])
    parser.add_argument("--recipes", nargs="+", default=["paper", "adaptive"])
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    given, options = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]
    given.folder.mkdir(parents=True, exist_ok=True)
    features = given.folder / "features.npy"

    print("| rows | table | recipe | file, MB | peak, MB | peak / file | processor seconds |")
    print("|---|---|---|---|---|---|---|")
    for rows, kind in itertools.product(given.rows, given.kinds):
        # In a process of its own, since a child's peak starts at its parent's.
        writer = multiprocessing.Process(
            target=write_data, args=(given.folder, rows, given.views, given.classes, kind)
        )
        writer.start()
        writer.join()
        size = features.stat().st_size
        for recipe in given.recipes:
            command = [given.mvtta, "run", str(given.folder / "manifest.csv"), "--recipe", recipe]
            command += ["--features", str(features), "--out", str(given.folder / "results")]
            peak, seconds = measure(command + options)
            print(
                f"| {rows:,} | {kind} | {recipe} | {size / 1e6:.0f} | {peak / 1e6:.0f} "
                f"| {peak / size:.2f} | {seconds:.1f} |",
                flush=True,
            )
        features.unlink()


if __name__ == "__main__":
    main()

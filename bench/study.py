"""Measures what docs/study.md describes, on a small and a large table of features.

    python bench/study.py build/mvtta /tmp/study

It needs NumPy. Each run tests every kind of policy, but with the metric entropy alone.
"""

import argparse
import multiprocessing
from pathlib import Path

from many_features import measure, write_data

VIEWS = 4
CLASSES = 10
COLUMNS = 32


def jobs(folder: Path, recipe: str) -> dict[str, list[str]]:
    """The commands to time, in an order in which each finds the files that it reads."""
    common = ["--threads", "1", "--metrics", "entropy"]
    data = [str(folder / "manifest.csv"), "--features", str(folder / "features.npy"), *common]
    run = ["run", *data, "--recipe", recipe]
    first, second = str(folder / "first"), str(folder / "second")
    return {
        "run --no-logits": [*run, "--no-logits", "--out", first],
        "run": [*run, "--out", first],
        "run --seeds 2": [*run, "--seeds", "2", "--out", second],
        "score": ["score", f"{first}/logits.csv", *common],
        "compare": ["compare", first, second],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mvtta")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--recipe", default="paper")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)

    print("| samples | job | processor seconds | peak, MB |\n|---|---|---|---|")
    for samples in given.samples:
        # In a process of its own, since a child's peak starts at its parent's.
        table = (given.folder, samples * VIEWS, VIEWS, CLASSES, "float32", COLUMNS)
        writer = multiprocessing.Process(target=write_data, args=table)
        writer.start()
        writer.join()
        for name, words in jobs(given.folder, given.recipe).items():
            peak, seconds = measure([given.mvtta, *words])
            print(f"| {samples:,} | `{name}` | {seconds:.2f} | {peak / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    main()

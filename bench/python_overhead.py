"""What the Python package adds to the time of the C++ under it. Run it on an idle machine.

python bench/python_overhead.py [--samples 100 100000]
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import mvtta
from mvtta.sklearn import MultiViewClassifier

PROGRAM = Path(sys.executable).with_name("mvtta")


def least_seconds(rounds: int, *works: Callable[[], object]) -> list[float]:
    """The works take turns, so that a change in the machine's speed touches all alike."""
    times = np.empty((rounds, len(works)))
    for place in np.ndindex(times.shape):
        start = time.perf_counter()
        works[place[1]]()
        times[place] = time.perf_counter() - start
    return list(times.min(axis=0))


def time_embed(demo: Path, count: int) -> None:
    rows = (demo / "manifest.csv").read_text().splitlines()[: count + 1]
    (manifest := demo / "some.csv").write_text("\n".join(rows))
    paths = [demo / row.split(",")[-1] for row in rows[1:]]
    arrays = [np.asarray(Image.open(path)) for path in paths]
    words = ["embed", str(manifest), "--no-cache", "--out", f"{demo}/features.npy"]
    program, files, memory = least_seconds(
        3,
        lambda: subprocess.run([PROGRAM, *words], check=True, capture_output=True),
        lambda: mvtta.embed(paths, no_cache=True),
        lambda: mvtta.embed(arrays),
    )
    print(f"embed, {count} images: program {program:.2f} s, paths {files:.2f}, arrays {memory:.2f}")


def time_give(folder: Path) -> None:
    """The network is so tiny that the whole call is an upper bound on what it adds."""
    weights = Path(__file__).parents[1] / "tests/weights_tools/files/version-1.safetensors"
    mvtta.run(folder / "demo", weights=weights, recipe="adaptive", out=folder / "out")
    classifier = mvtta.Classifier(folder / "out", threads=1)
    size = mvtta.layers(np.zeros((8, 8)), weights=weights)["input"].shape[-1]
    for height, width in [(size, size), (480, 640), (3000, 4000)]:
        array = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
        for kind, image in [("array", array), ("PIL image", Image.fromarray(array))]:
            rounds = 1000 if width < 1000 else 10
            (seconds,) = least_seconds(rounds, partial(classifier.give, "front", image))
            print(f"give, {kind} of {width} x {height}: {1000 * seconds:.3f} ms")


def time_arrays(samples: int) -> None:
    y = np.arange(samples) % 10
    X = np.random.default_rng(0).normal(size=(samples, 4, 10)) + 2 * np.eye(10)[y][:, None]
    model = MultiViewClassifier()
    works: dict[str, Callable[[], object]] = {
        "metrics": lambda: mvtta.metrics(X),
        "gate": lambda: mvtta.gate(X, X[:, 0, 0], np.ones((10, 3)), 0),
        "score": lambda: mvtta.score(X, y),
        "fit": lambda: model.fit(X, y),
        "predict": lambda: model.predict(X),
    }
    times = zip(works, least_seconds(1, *works.values()), strict=True)
    print(f"{samples} samples:", ", ".join(f"{name} {seconds:.3f} s" for name, seconds in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="*", default=[100, 100_000])
    parser.add_argument("--images", type=int, nargs="*", default=[4, 100])
    args = parser.parse_args()
    warnings.simplefilter("ignore", mvtta.MvttaWarning)
    with tempfile.TemporaryDirectory() as folder:
        demo = mvtta.demo_data(Path(folder, "demo"))
        for count in args.images:
            time_embed(demo, count)
        time_give(Path(folder))
    for samples in args.samples:
        time_arrays(samples)


if __name__ == "__main__":
    main()

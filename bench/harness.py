"""Runs mvtta, takes timings in turns, and keeps them."""

import csv
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PIL import Image
from speed_page import Measured

PRECISIONS = ("strict", "fast")
Timer = Callable[[], float]  # milliseconds


@dataclass
class Bench:
    program: Path
    work: Path
    manifest: Path
    threads: int
    rounds: int
    seconds: float
    without: list[str]
    measured: Measured = field(default_factory=dict)

    def keep(self, what: str, name: str, figures: Mapping[str, float]) -> None:
        self.measured.setdefault(what, {})[name] = dict(figures)
        listed = ", ".join(f"{who} {value:.4g}" for who, value in figures.items())
        print(f"{name}, {what}: {listed}", flush=True)

    def command(self, *words: object) -> list[str]:
        return [*map(str, (self.program, *words, "--device", "cpu", "--threads", self.threads))]

    def weights(self, name: str) -> Path:
        path = self.work / f"{name}.safetensors"
        if not path.exists():
            convert = [self.program, "convert", DEFAULT_CHECKPOINTS[name], "--out", path]
            subprocess.run([*map(str, convert)], check=True, stdout=subprocess.DEVNULL)
        return path

    def pictures(self, count: int) -> list[str]:
        with self.manifest.open() as file:
            paths = [row["path"] for row in csv.DictReader(file)]
        return paths[:: len(paths) // count][:count]

    def figures(self, name: str, part: str, precision: str, batch: int) -> dict[str, float]:
        command = self.command("bench", *self.pictures(batch), "--weights", self.weights(name))
        command += ["--only", part, "--precision", precision, "--batch", str(batch)]
        command += ["--seconds", str(self.seconds), "--json"]
        return dict(json.loads(subprocess.check_output(command)))

    def ours(self, name: str, part: str, batch: int) -> dict[str, Timer]:
        key = "head_step_ms" if part == "head" else f"{part}_ms"
        return {
            p: partial(lambda p: self.figures(name, part, p, batch)[key], p) for p in PRECISIONS
        }

    def median_ms(self, action: Callable[[], object], items: int) -> float:
        """As `mvtta bench` does it: three runs to warm up, then the median of three or more."""
        for _ in range(3):
            action()
        times: list[float] = []
        while len(times) < 3 or sum(times) < self.seconds:
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
        return 1e3 * statistics.median(times) / items

    def in_turns(self, timers: Mapping[str, Timer]) -> dict[str, float]:
        times: dict[str, list[float]] = {name: [] for name in timers}
        for _ in range(self.rounds):
            for name, timer in timers.items():
                time.sleep(0.25)  # the last one's idle threads stop spinning
                times[name].append(timer())
        return {name: statistics.median(values) for name, values in times.items()}


DEFAULT_CHECKPOINTS = {
    "resnet50": "timm/resnet50.a1_in1k",
    "vgg16": "timm/vgg16.tv_in1k",
    "vit_b16": "google/vit-base-patch16-224",
    "resnet18": "timm/resnet18.a1_in1k",
    "dinov2_s": "facebook/dinov2-small",
    "dinov2_b": "facebook/dinov2-base",
}


def measure_process(command: Sequence[object]) -> tuple[float, float]:
    """Seconds and peak resident megabytes, from GNU time."""
    timed = ["time", "--format", "%e %M", *map(str, command)]
    last_line = subprocess.run(timed, check=True, capture_output=True).stderr.splitlines()[-1]
    seconds, kilobytes = map(float, last_line.split())
    return seconds, kilobytes / 1024


def write_jpeg_set(data: Path, samples: int, folder: Path) -> Path:
    """Evenly spaced samples of a data set, as JPEG files with a fixed 60/20/20 split."""
    by_sample: dict[str, list[dict[str, str]]] = {}
    with (data / "manifest.csv").open() as file:
        for row in csv.DictReader(file):
            by_sample.setdefault(row["sample"], []).append(row)
    everything = sorted(by_sample.values(), key=lambda rows: rows[0]["label"])
    count = min(samples, len(everything))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "manifest.csv").open("w") as file:
        writer = csv.writer(file)
        writer.writerow(["sample", "label", "view", "path", "split"])
        for i in range(count):
            split = ("train", "val", "train", "test", "train")[i % 5]
            for j, row in enumerate(everything[i * len(everything) // count]):
                path = folder / f"{i}-{j}.jpg"
                Image.open(data / row["path"]).save(path, quality=95)
                writer.writerow([i, row["label"], row["view"], path, split])
    return folder / "manifest.csv"

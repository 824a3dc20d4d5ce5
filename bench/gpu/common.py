"""What `make gpu-check` and `make gpu-bench` share: parts, records, weights and pictures."""

import argparse
import csv
import datetime
import multiprocessing
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from real_models import write_image
from torch_networks import FEATURES

PRECISIONS = ("strict", "fast")

# A child starts with PyTorch already imported. So no parent may have touched the GPU.
processes = multiprocessing.get_context("fork")


def output_of(*command: object) -> str:
    """Its standard output, or "unknown" where the program is missing or fails."""
    if shutil.which(str(command[0])) is None:
        return "unknown"
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else "unknown"


def first_card() -> str:
    query = "--query-gpu=name,driver_version"
    return output_of("nvidia-smi", query, "--format=csv,noheader").splitlines()[0]


class Trial:
    """One part of a script. Each line reaches its record at once, so a crash loses none."""

    def __init__(self, args: argparse.Namespace, record: Path) -> None:
        self.args = args
        self.device: str = args.device
        self.on_gpu = self.device == "cuda"
        self.program: Path = args.build / "mvtta"
        self.work: Path = args.build.resolve() / "gpu"
        self.record = record
        self.failures = 0

    def say(self, line: str) -> None:
        print(f"{line}\n", end="", flush=True)  # in one piece, since several threads may speak
        with self.record.open("a") as file:
            print(line, file=file)

    def describe_machine(self) -> None:
        no_card = "none. This is a REHEARSAL on the CPU, and says nothing about any GPU."
        self.say(f"card and driver: {first_card() if self.on_gpu else no_card}")
        self.say(f"cores: {len(os.sched_getaffinity(0))}")
        self.say(f"date: {datetime.date.today()}")
        self.say(f"commit: {output_of('git', 'describe', '--always', '--dirty', '--abbrev=12')}")
        self.say(f"nvcc: {output_of('nvcc', '--version').splitlines()[-1]}")
        self.say(f"PyTorch: {torch.__version__}")

    def mvtta(self, *words: object) -> str:
        """Its warnings go into the record: they tell of a library that declines.

        One that is missing is a failure, since nothing would then be learnt of it.
        """
        done = subprocess.run([*map(str, (self.program, *words))], capture_output=True, text=True)
        for line in done.stderr.splitlines():
            if done.returncode != 0 or line.startswith("warning:"):
                self.say(line)
            self.failures += line.startswith("warning: cannot use")
        done.check_returncode()
        return done.stdout

    def seeded_weights(self, name: str) -> Path:
        """A full-size checkpoint with random weights, which both sides read."""
        path = self.work / f"{name}.safetensors"
        if not path.exists():
            self.mvtta("convert", "--seeded", "--backbone", name, "--out", path)
        return path

    def picture(self, seed: int) -> Path:
        path: Path = write_image(self.work / f"picture-{seed}.png", seed)
        return path

    def jpeg_set(self, samples: int) -> Path:
        """The manifest of three classes in three views, with no two pictures alike."""
        classes = [np.asarray(Image.open(self.picture(seed))) for seed in range(3)]

        def write(i: int) -> list[object]:
            sample, view = divmod(i, 3)
            path = self.work / f"{i}.jpg"
            Image.fromarray(np.roll(classes[sample % 3], divmod(i, 400), (0, 1))).save(path)
            split = ("train", "val", "train", "test", "train")[sample % 5]
            return [sample, sample % 3, f"view{view}", path, split]

        manifest = self.work / f"manifest-{samples}.csv"
        with manifest.open("w") as file, ThreadPoolExecutor() as pool:
            rows = pool.map(write, range(3 * samples))
            csv.writer(file).writerows([["sample", "label", "view", "path", "split"], *rows])
        return manifest


# What a part does, and the seconds that it may take.
Parts = dict[str, tuple[Callable[[Trial], None], float]]


def make_parser(
    description: str | None, parts: Parts, backbones: list[str]
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--records", type=Path, required=True, help="each part adds to a file")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--limit", type=float, help="seconds for each part, in place of its own")
    parser.add_argument("--backbones", nargs="+", choices=list(FEATURES), default=backbones)
    return parser


def run_part(trial: Trial, action: Callable[[Trial], None], limit: float) -> bool:
    """In a process group of its own, so that all it has started can be stopped."""

    def in_child() -> None:
        os.setpgrp()
        action(trial)
        raise SystemExit(trial.failures > 0)

    start = time.perf_counter()
    child = processes.Process(target=in_child)
    child.start()
    try:
        child.join(limit)
        late = child.is_alive()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid or 0, signal.SIGKILL)
    child.join()
    outcome = (
        "STOPPED at its limit, which --limit raises,"
        if late
        else "FAILED"
        if child.exitcode
        else "done"
    )
    trial.say(f"{trial.record.stem}: {outcome} after {time.perf_counter() - start:.0f} s\n")
    return outcome == "done"


def run_parts(title: str, parts: Parts, args: argparse.Namespace) -> None:
    """One that fails or runs out of time does not keep the later ones from their turn."""
    if args.device == "cuda" and first_card() == "unknown":
        raise SystemExit("nvidia-smi finds no GPU. DEVICE=cpu rehearses without one.")
    work = args.build.resolve() / "gpu"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    args.records.mkdir(parents=True, exist_ok=True)
    os.environ["XDG_CACHE_HOME"] = str(work / "home")  # in which no GPU has passed a check yet
    passed = True
    for name, (action, limit) in parts.items():
        if name in args.only:
            trial = Trial(args, args.records / f"{title}-{name}.txt")
            trial.describe_machine()
            passed &= run_part(trial, action, args.limit or limit)
    raise SystemExit(not passed)

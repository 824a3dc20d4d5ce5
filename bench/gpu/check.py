"""Checks the CUDA back end on a real GPU: full-size networks, its tests, and compute-sanitizer."""

import json
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import torch_dump
import torch_networks
from common import PRECISIONS, Parts, Trial, make_parser, run_parts
from numpy.typing import NDArray
from safetensors import safe_open
from torch import nn

Array = NDArray[np.float32]

# Relative L2 error of the worst image. Rounding flips ReLUs, and each flip reroutes the gradient.
LIMITS = {
    "strict": {"features": 5e-5, "logits": 5e-5, "gradient": 5e-2},
    "fast": {"features": 1e-2, "logits": 1e-2, "gradient": 3e-1},
}
CLASSIFIERS = ("fc", "classifier.6", "heads.head")


def verdict(trial: Trial, passed: bool, what: str) -> None:
    trial.failures += not passed
    trial.say(f"{'ok' if passed else 'FAILED':7} {what}")


def compare(trial: Trial, what: str, actual: Array, expected: Array, limit: float) -> None:
    rows = zip(actual, expected, strict=True)
    error = np.max([np.linalg.norm(a - e) / np.linalg.norm(e) for a, e in rows])
    verdict(trial, bool(error <= limit), f"{what}: {error:.1e} of {limit:.0e}")


def in_pytorch(trial: Trial, name: str, weights: Path, pictures: list[Path]) -> dict[str, Array]:
    with safe_open(weights, "pt") as file:
        last = next(module for module in CLASSIFIERS if f"{module}.weight" in file.keys())  # noqa: SIM118
        state = {part: file.get_tensor(f"{last}.{part}") for part in ("weight", "bias")}
    classifier = nn.Linear(state["weight"].shape[1], state["weight"].shape[0])
    classifier.load_state_dict(state)
    model = nn.Sequential(torch_networks.load_backbone(name, weights), classifier)
    arrays = torch_dump.run(model.to(trial.device), torch_dump.preprocess(pictures), True)
    return {key: arrays[key].cpu().numpy() for key in LIMITS["strict"]}


def check_network(
    trial: Trial, name: str, pictures: list[Path], manifest: Path, theirs: dict[str, Array]
) -> None:
    """Two images with their gradients, and then a stream, whose batches take other kernels."""
    out = trial.work / name

    def results(*options: object) -> tuple[dict[str, Array], Array]:
        options += ("--weights", trial.seeded_weights(name), "--threads", trial.args.threads)
        trial.mvtta("inspect", *pictures, "--gradient", "--out", out, *options)
        trial.mvtta("embed", manifest, "--no-cache", "--out", f"{out}.npy", *options)
        return {key: np.load(out / f"{key}.npy") for key in theirs}, np.load(f"{out}.npy")

    on_cpu, stream_on_cpu = results("--device", "cpu")
    for device in ("cuda", "cuda-handwritten") if trial.on_gpu else ("cpu",):
        for precision in PRECISIONS:
            who, limits = f"{name} on {device}, {precision}", LIMITS[precision]
            ours, stream = results("--device", device, "--precision", precision)
            for key, actual in ours.items():
                for peer, arrays in {"PyTorch": theirs, "the CPU": on_cpu}.items():
                    compare(trial, f"{who}, {key} against {peer}", actual, arrays[key], limits[key])
            what = f"{who}, features of {len(stream)} images against the CPU"
            compare(trial, what, stream, stream_on_cpu, limits["features"])


def networks(trial: Trial) -> None:
    torch.backends.cudnn.allow_tf32 = False  # true float32 on both sides
    options = ["--seeded", "--only", "head", "--seconds", 0, "--precision", "fast", "--json"]
    backend = json.loads(trial.mvtta("bench", *options, "--device", trial.device))["backend"]
    trial.say(f"back end and libraries: {backend}")
    manifest = trial.jpeg_set(trial.args.samples)
    pictures = [trial.picture(seed) for seed in (3, 4)]
    with ThreadPoolExecutor() as pool:
        checks = []
        for name in trial.args.backbones:
            theirs = in_pytorch(trial, name, trial.seeded_weights(name), pictures)
            checks.append(pool.submit(check_network, trial, name, pictures, manifest, theirs))
        for check in checks:
            check.result()


def jobs(trial: Trial) -> None:
    """Whole jobs, which stop if one of their graphs differs from the CPU's results."""
    manifest, picture = trial.jpeg_set(trial.args.samples), trial.picture(0)
    weights = trial.seeded_weights(trial.args.backbones[0])
    variants = {
        "paper": [],
        "fast": ["--precision", "fast"],
        "adaptive": ["--recipe", "adaptive"],
        "tuned": ["--finetune", "last-stage", "--finetune-epochs", "1"],
    }

    def check_job(name: str) -> None:
        out, device = trial.work / name, ["--device", trial.device, "--threads", trial.args.threads]
        trial.mvtta("run", manifest, "--weights", weights, "--out", out, *device, *variants[name])
        ours, on_cpu = (
            json.loads(trial.mvtta("predict", out, picture, "--json", *where))["probabilities"]
            for where in (device, ["--device", "cpu"])
        )
        error = max(abs(ours[label] - p) for label, p in on_cpu.items())
        verdict(trial, error <= 1e-3, f"run, {name}; predict against the CPU: {error:.1e} of 1e-03")

    with ThreadPoolExecutor() as pool:
        list(pool.map(check_job, variants))


def run_on_gpu(trial: Trial, what: str, command: Sequence[object]) -> None:
    if not trial.on_gpu:
        trial.say(f"skipped {what}")
    elif shutil.which(str(command[0])) is None:
        verdict(trial, False, f"{what}: {command[0]} was not found")
    else:
        done = subprocess.run([*map(str, command)], capture_output=True, text=True)
        verdict(trial, done.returncode == 0, what)
        if done.returncode != 0 or done.stderr:
            trial.say(done.stdout[-4000:] + done.stderr[-4000:])


def tests(trial: Trial) -> None:
    run_on_gpu(trial, "test_gpu", [trial.args.build / "tests/test_gpu"])


def sanitizers(trial: Trial) -> None:
    # Our kernels alone, and no failed calls: NVIDIA's libraries make some on purpose.
    options = ["--kernel-name", "kns=mvtta", "--report-api-errors", "no", "--error-exitcode", 1]
    program = [trial.args.build / "tests/test_gpu", "--test-case=ops*own"]

    def sanitize(tool: str) -> None:
        command = ["compute-sanitizer", "--tool", tool, *options, *program]
        run_on_gpu(trial, f"compute-sanitizer's {tool}", command)

    with ThreadPoolExecutor() as pool:
        list(pool.map(sanitize, ("memcheck", "racecheck", "synccheck")))


PARTS: Parts = {
    "networks": (networks, 180),
    "jobs": (jobs, 60),
    "tests": (tests, 60),
    "sanitizers": (sanitizers, 120),
}


def main() -> None:
    parser = make_parser(__doc__, PARTS, list(torch_networks.FEATURES))
    parser.add_argument("--samples", type=int, default=50, help="of three images each")
    parser.add_argument("--threads", type=int, default=3, help="for each of the programs at work")
    run_parts("gpu-check", PARTS, parser.parse_args())


if __name__ == "__main__":
    main()

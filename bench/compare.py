"""Times mvtta beside its peers, in turns, and writes docs/speed.md."""

import argparse
import copy
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import peers
import speed_page
import torch
import torch_networks
from harness import (
    DEFAULT_CHECKPOINTS,
    PRECISIONS,
    Bench,
    Timer,
    measure_process,
    write_jpeg_set,
)
from page import processor
from torch_job import load_images


def compare_forward(bench: Bench, name: str, batch: int) -> None:
    model = torch_networks.load_backbone(name, bench.weights(name))
    stem, single = bench.work / f"{name}_{batch}", bench.work / f"{name}_1"
    for path, size in {single: 1, stem: batch}.items():
        peers.export(torch_networks.load_backbone(name, bench.weights(name), False), path, size)
    # The very tensor that we compute, since JPEG decoders differ in the last bit.
    images = torch.from_numpy(inspect(bench, name, batch, "strict", "input"))
    makers: dict[str, Callable[[], peers.Forward]] = {
        "PyTorch": lambda: peers.with_pytorch(model, images),
        "ONNX Runtime": lambda: peers.with_onnxruntime(stem, images, bench.threads),
        "OpenVINO": lambda: peers.with_openvino(stem, images, bench.threads, "f32"),
    }
    if name in torch_networks.CONVOLUTIONAL:
        makers["ncnn"] = lambda: peers.with_ncnn(single, images, bench.threads)
    if peers.has_bfloat16():
        half = images.bfloat16()
        makers["PyTorch bf16"] = lambda: peers.with_pytorch(copy.deepcopy(model).bfloat16(), half)
        makers["OpenVINO bf16"] = lambda: peers.with_openvino(stem, images, bench.threads, "bf16")
    forwards = {peer: make() for peer, make in makers.items() if peer not in bench.without}

    timers = {peer: partial(bench.median_ms, f, batch) for peer, f in forwards.items()}
    timings = bench.in_turns({**timers, **bench.ours(name, "forward", batch)})
    bench.keep(f"forward, batch {batch}", name, timings)
    keep_errors(bench, name, batch, {peer: f() for peer, f in forwards.items()})


def inspect(bench: Bench, name: str, batch: int, precision: str, array: str) -> peers.Features:
    command = bench.command("inspect", *bench.pictures(batch), "--out", bench.work / "dump")
    command += ["--weights", str(bench.weights(name)), "--precision", precision]
    subprocess.run(command, check=True, capture_output=True)
    values: peers.Features = np.load(bench.work / f"dump/{array}.npy")
    return values


def keep_errors(bench: Bench, name: str, batch: int, features: dict[str, peers.Features]) -> None:
    """Also shows that everyone computed the same thing. The last batch's errors are kept."""
    features |= {p: inspect(bench, name, batch, p, "features") for p in PRECISIONS}
    exact = features.pop("PyTorch")
    errors = {who: np.linalg.norm(f - exact) / np.linalg.norm(exact) for who, f in features.items()}
    bench.keep("error", name, {who: float(error) for who, error in errors.items()})


def compare_odin(bench: Bench, name: str, batch: int) -> None:
    model = torch_networks.load_backbone(name, bench.weights(name))
    head = torch_networks.make_head(torch_networks.FEATURES[name], 10).eval().requires_grad_(False)
    images = load_images(bench.pictures(batch), name)
    odin = partial(torch_networks.odin, model, head, images, torch_networks.statistics(name)[1])
    timers: dict[str, Timer] = {"PyTorch": partial(bench.median_ms, odin, batch)}
    timers |= bench.ours(name, "odin", batch)
    bench.keep(f"ODIN's three passes, batch {batch}", name, bench.in_turns(timers))


def compare_head(bench: Bench, name: str) -> None:
    steps, width = 100, torch_networks.FEATURES[name]
    features, labels = torch.rand(16 * steps, width) * 2 - 1, torch.randint(10, (16 * steps,))

    def time_steps() -> float:
        head = torch_networks.make_head(width, 10)
        return bench.median_ms(lambda: torch_networks.train_head(head, features, labels, 1), steps)

    timers = {"PyTorch": time_steps, "strict": bench.ours(name, "head", 1)["strict"]}
    bench.keep("a step of head training", name, bench.in_turns(timers))


def compare_job(bench: Bench, name: str) -> None:
    def theirs(job: str, source: object) -> list[object]:
        script = Path(__file__).with_name("torch_job.py")
        return [
            sys.executable,
            script,
            job,
            name,
            bench.weights(name),
            source,
            "--threads",
            bench.threads,
        ]

    results = {"PyTorch": measure_process(theirs("run", bench.manifest))}
    for precision in PRECISIONS:
        cache = bench.work / "cache"
        shutil.rmtree(cache, ignore_errors=True)
        options = ["--weights", bench.weights(name), "--precision", precision, "--cache", cache]
        options += ["--epochs", "10"]  # as long as the peer trains
        run = bench.command("run", bench.manifest, "--out", bench.work / precision, *options)
        results[precision] = measure_process(run)
    bench.keep(speed_page.JOB, name, {k: v[0] for k, v in results.items()})
    bench.keep(speed_page.MEMORY, name, {k: v[1] for k, v in results.items()})

    picture = bench.pictures(1)[0]
    commands: dict[str, Sequence[object]] = {
        "PyTorch": theirs("predict", picture),
        "strict": bench.command("predict", bench.work / "strict/model", picture),
    }
    timers = {who: partial(lambda c: measure_process(c)[0], c) for who, c in commands.items()}
    bench.keep(speed_page.PREDICT, name, bench.in_turns(timers))


def command_line(parser: argparse.ArgumentParser, args: argparse.Namespace) -> str:
    """The options that decide the figures. Of the data's path, only the last name is shown."""
    words = []
    for option, value in vars(args).items():
        if option not in ("program", "work", "page") and value != parser.get_default(option):
            shown = value.name if isinstance(value, Path) else value
            words += [f"--{option}", *map(str, shown if isinstance(shown, list) else [shown])]
    flags = shlex.join(words)
    return f'make bench BENCH_FLAGS="{flags}"' if flags else "make bench"


def main() -> None:
    parts = ["forward", "odin", "head", "job"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/mvtta"))
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    parser.add_argument("--page", type=Path, default=Path("docs/speed.md"))
    parser.add_argument("--data", type=Path, default=Path("data/demo"))
    parser.add_argument("--samples", type=int, default=100, help="for the whole job")
    parser.add_argument("--backbones", nargs="+", default=list(DEFAULT_CHECKPOINTS))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 8])
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--without", nargs="+", default=[], help="peers to leave out")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.7, help="for each timing in a round")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    work = args.work.resolve()
    manifest = write_jpeg_set(args.data, args.samples, work / "data")
    bench = Bench(
        args.program, work, manifest, args.threads, args.rounds, args.seconds, args.without
    )
    for name in args.backbones:
        for part, compare in (("forward", compare_forward), ("odin", compare_odin)):
            for batch in args.batches if part in args.parts else []:
                compare(bench, name, batch)
        if "head" in args.parts:
            compare_head(bench, name)
        if "job" in args.parts:
            compare_job(bench, name)
    setting = speed_page.Setting(
        version=subprocess.check_output([args.program, "--version"], text=True).strip(),
        command=command_line(parser, args),
        machine=f"{args.threads} cores of {processor()}",
        backend=str(bench.figures(args.backbones[0], "forward", "strict", 1)["backend"]),
        peers=peers.versions(),
        files=len(manifest.read_text().splitlines()) - 1,
    )
    args.page.write_text(speed_page.render(bench.measured, setting))


if __name__ == "__main__":
    main()

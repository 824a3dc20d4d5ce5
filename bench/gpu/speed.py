"""Times backbones beside PyTorch on one card. Each ratio is their time over ours."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time

import torch
import torch_job
from common import PRECISIONS, Parts, Trial, make_parser, run_parts
from peer import SECONDS, Peer, arithmetics


def report(trial: Trial, title: str, ours: float, theirs: dict[str, float]) -> None:
    peers = ", ".join(f"{who} {t:.4g} ({t / ours:.2f}x)" for who, t in theirs.items())
    trial.say(f"{title}: mvtta {ours:.4g}, {peers}")


def passes(trial: Trial) -> None:
    """Nothing else runs during a timing. Eager PyTorch comes first, in case compiling runs late."""
    cases = list(itertools.product(trial.args.backbones, PRECISIONS, trial.args.batches))
    peers = {
        (name, precision, batch): {
            arithmetic: Peer(name, trial.seeded_weights(name), trial.device, arithmetic, batch)
            for arithmetic in arithmetics(name, precision)
        }
        for name, precision, batch in cases
    }
    everyone = [peer for some in peers.values() for peer in some.values()]
    for peer in everyone:
        peer.finish()

    trial.say("milliseconds for one image")
    forward = {}
    for case in cases:
        name, precision, batch = case
        options = ["--device", trial.device, "--precision", precision, "--batch", batch]
        options += ["--weights", trial.seeded_weights(name), "--seconds", SECONDS, "--json"]
        ours = json.loads(trial.mvtta("bench", *options))
        title = f"{name} on {ours['backend']}, batch {batch}"
        forward[case] = f"{title}, forward", ours["forward_ms"]
        eager = {arithmetic: peer.ask("eager") for arithmetic, peer in peers[case].items()}
        report(trial, *forward[case], {f"eager {a} {form}": t for a, (t, form) in eager.items()})
        odin = {f"eager {arithmetic}": peer.ask("odin") for arithmetic, peer in peers[case].items()}
        report(trial, f"{title}, ODIN", ours["odin_ms"], odin)

    for peer in everyone:
        peer.start("compile")
    for peer in everyone:
        peer.finish()
    for case in cases:
        compiled = {f"torch.compile {a}": peer.ask("compiled") for a, peer in peers[case].items()}
        report(trial, *forward[case], compiled)


def seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_pytorch_job(trial: Trial, name: str, arithmetic: str, manifest: object) -> float:
    weights, batch = trial.seeded_weights(name), 128 if trial.on_gpu else 4
    peer = Peer(name, weights, trial.device, arithmetic, batch)
    peer.finish()
    memory_format = peer.ask("eager")[1]
    peer.close()
    options = [
        "--device",
        trial.device,
        "--threads",
        len(os.sched_getaffinity(0)),
        "--batch",
        batch,
    ]
    options += ["--channels-first"] if memory_format == "channels first" else []
    options += (
        {"float16": ["--half"], "TF32": ["--tf32"]}.get(arithmetic, []) if trial.on_gpu else []
    )
    return seconds(sys.executable, torch_job.__file__, "run", name, weights, manifest, *options)


def job(trial: Trial) -> None:
    """All six metrics from JPEG files, each side in a new process, with an empty feature cache."""
    manifest = trial.jpeg_set(trial.args.samples)
    trial.say(f"seconds for {3 * trial.args.samples} JPEG files of 400 x 300 pixels")
    for name, precision in itertools.product(trial.args.backbones, PRECISIONS):
        options = ["--device", trial.device, "--precision", precision]
        options += ["--weights", trial.seeded_weights(name), "--out", trial.work / "results"]
        options += ["--cache", trial.work / "cache", "--epochs", 10]  # as long as the peer trains
        shutil.rmtree(trial.work / "home", ignore_errors=True)
        ours = {}
        for which in ("first job, which checks the card", "later job"):
            shutil.rmtree(trial.work / "cache", ignore_errors=True)
            ours[which] = seconds(trial.program, "run", manifest, *options)
        theirs = {
            f"PyTorch {arithmetic}": time_pytorch_job(trial, name, arithmetic, manifest)
            for arithmetic in arithmetics(name, precision)
        }
        for which, time_taken in ours.items():
            report(trial, f"{name}, {precision}, {which}", time_taken, theirs)


PARTS: Parts = {"passes": (passes, 300), "job": (job, 150)}


def main() -> None:
    parser = make_parser(__doc__, PARTS, ["resnet50"])
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 256])
    parser.add_argument("--samples", type=int, default=1000, help="of three images, for the job")
    torch.set_num_threads(
        1
    )  # A process that has started OpenMP's threads forks children that hang.
    run_parts("gpu-bench", PARTS, parser.parse_args())


if __name__ == "__main__":
    main()

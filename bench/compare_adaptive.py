"""Times the adaptive recipe's whole job beside that of timm_job.py, in turns, from JPEG files."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from harness import PRECISIONS, Bench, measure_process, write_jpeg_set


def milliseconds(command: list[str]) -> float:
    return 1e3 * measure_process(command)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder whose manifest has every view of a sample"
    )
    parser.add_argument("--samples", type=int, default=150)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--program", type=Path, default=Path("build/mvtta"))
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    args = parser.parse_args()

    manifest = write_jpeg_set(args.data, args.samples, args.work.resolve() / "adaptive-data")
    bench = Bench(args.program, args.work, manifest, args.threads, args.rounds, 0, [])
    script = Path(__file__).with_name("timm_job.py")
    commands = {"timm": [*map(str, (sys.executable, script, manifest, "--threads", args.threads))]}
    for precision in PRECISIONS:
        commands[precision] = bench.command(
            *("run", manifest, "--recipe", "adaptive", "--folds", 5, "--column", "split="),
            *("--no-cache", "--precision", precision),
        )
    times = bench.in_turns({who: partial(milliseconds, words) for who, words in commands.items()})
    for who, time in times.items():
        print(f"{who}: {time / 1e3:.1f} s, {times['timm'] / time:.2f} times as fast as timm")


if __name__ == "__main__":
    main()

"""Runs both recipes, the ablation and the audit, and writes docs/results.md.

Each run's output is kept in --work, and is used again while the program is the same.
"""

import argparse
import csv
import hashlib
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from string import Template
from typing import Any

from page import BACKBONES, processor, table

ADAPTIVE = ("--recipe", "adaptive")
AUDITED = ("brain-mri", "eth80")
METRICS = {
    "entropy": "entropy",
    "nll": "NLL",
    "brier": "Brier",
    "mcd": "MC dropout",
    "gradnorm": "GradNorm",
}
Runs = list[Any]  # the JSON of one command for each seed


@dataclass
class Study:
    program: Path
    work: Path
    sets: dict[str, Path]
    demo: Path
    seeds: list[int]
    also: list[str]  # backbones besides the two default ones
    threads: list[str]

    def output(self, command: str, data: Path, *options: str) -> str:
        words = [command, str(data.resolve()), *options, "--device", "cpu"]
        kept = self.work / f"{command}-{digest(' '.join(words).encode())}.txt"
        if not kept.exists():
            print("mvtta", *words, flush=True)
            kept.write_bytes(subprocess.check_output([self.program, *words, *self.threads]))
        return kept.read_text()

    def runs(self, data: Path, *options: str, command: str = "run") -> Runs:
        shared = ("--folds", "5", "--json", *options)
        return [
            json.loads(self.output(command, data, *shared, "--seed", str(seed)))
            for seed in self.seeds
        ]

    def rows(self, *options: str) -> dict[str, Runs]:
        """The runs with these options, under the name of each set."""
        return {name: self.runs(data, *options) for name, data in self.sets.items()}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def figure(runs: Runs, policy: str) -> str:
    """The mean accuracy and, in brackets, the mean views."""
    results = [run["policies"][policy] for run in runs]
    views = mean(each["mean_views"] for each in results)
    return f"{percent(mean(each['accuracy'] for each in results))} ({views:.2f})"


def with_mean(rows: dict[str, Runs]) -> dict[str, Runs]:
    return rows | {"mean": [run for runs in rows.values() for run in runs]}


def headline_rows(study: Study, *options: str) -> list[list[str]]:
    paper, adaptive = (with_mean(study.rows(*recipe, *options)) for recipe in ((), ADAPTIVE))
    columns = [(paper, "single_view"), (paper, "entropy"), (adaptive, "adaptive")]
    return [[name, *(figure(runs[name], policy) for runs, policy in columns)] for name in paper]


def headline_table(study: Study) -> str:
    header = ["", "single view", "`--recipe paper`", "`--recipe adaptive`"]
    return table(header, headline_rows(study))


def seeds_table(study: Study) -> str:
    def cell(run: Any) -> str:
        result = run["policies"][run["headline"]]
        low, high = map(percent, result["accuracy_interval"])
        return f"{percent(result['accuracy'])} ({low} to {high})"

    rows = [
        [name, recipe, *map(cell, runs)]
        for recipe in ("paper", "adaptive")
        for name, runs in study.rows(*(ADAPTIVE if recipe == "adaptive" else ())).items()
    ]
    return table(["", "recipe", *(f"seed {seed}" for seed in study.seeds)], rows)


def policy_table(rows: dict[str, Runs], policies: dict[str, str]) -> str:
    cells = [[title, *(figure(runs, p) for runs in rows.values())] for p, title in policies.items()]
    return table(["", *rows], cells)


def paper_table(study: Study) -> str:
    rows = study.rows()
    for backbone in study.also:
        others = study.rows("--backbone", backbone)
        rows |= {f"{name}, {BACKBONES[backbone]}": runs for name, runs in others.items()}
    policies = {"single_view": "single view", "random_view": "random view"}
    policies |= {"best_pair": "best fixed pair", "all_views": "all views"}
    policies |= {name: f"{title}, τ held out" for name, title in METRICS.items()}
    tuned = [percent(mean(run["paper_protocol_accuracy"] for run in r)) for r in rows.values()]
    return f"{policy_table(rows, policies)}\n| Int. TTA, τ on test labels | {' | '.join(tuned)} |"


def backbone_table(study: Study) -> str:
    rows = []
    for backbone in ["dinov2_s", "resnet50", *study.also]:
        named = () if backbone == "dinov2_s" else ("--backbone", backbone)
        for features, options in (("several depths", ()), ("plain", ("--without", "depths"))):
            runs = with_mean(study.rows(*ADAPTIVE, *named, *options)).values()
            rows.append([BACKBONES[backbone], features, *(figure(r, "adaptive") for r in runs)])
    return table(["", "features", *study.sets, "mean"], rows)


def ablation_table(study: Study) -> str:
    def row(title: str, policy: str, *options: str) -> list[str]:
        runs = with_mean(study.rows(*ADAPTIVE, *options)).values()
        demo = study.runs(study.demo, *ADAPTIVE, *options)
        return [title, *(figure(each, policy) for each in (*runs, demo))]

    rows = [
        row("its heads, single view", "single_view"),
        row("its heads, best fixed pair", "best_pair"),
        row("its heads, all views", "all_views"),
        row("its heads, behind the paper's gate", "entropy"),
        row("the whole recipe", "adaptive"),
    ]
    for part in ("depths", "sections", "view-heads", "matrix-scaling", "damping", "view-choice"):
        rows.append(row(f"`--without {part}`", "adaptive", "--without", part))
    return table(["", *study.sets, "mean", "demo"], rows)


def confidence_table(study: Study) -> str:
    """Under the first seed, for the answers that took more than one view."""

    def cell(name: str, *options: str) -> str:
        folder = study.work / "-".join(["answers", name, *options])
        shared = ("--folds", "5", "--seed", str(study.seeds[0]), "--out", str(folder))
        study.output("run", study.sets[name], *ADAPTIVE, *options, *shared)
        with (folder / "predictions.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if " + " in row["views_used"]]
        claimed = mean(float(row["probability"]) for row in rows)
        right = mean(row["prediction"] == row["label"] for row in rows)
        return f"{percent(claimed)} for {percent(right)}"

    names = ("brain-mri", "modelnet10")  # eth80 has hardly any such answers
    rows = [
        ["the whole recipe", *map(cell, names)],
        ["`--without damping`", *(cell(name, "--without", "damping") for name in names)],
    ]
    return table(["", *names], rows)


def audit_table(study: Study) -> str:
    def cell(rows: Any) -> str:
        """Before and after, and how many seeds' intervals of the difference leave out 0."""
        before, after = (percent(mean(row[key] for row in rows)) for key in ("before", "accuracy"))
        clear = sum(low > 0 or high < 0 for low, high in (r["difference_interval"] for r in rows))
        return f"{before} → {after} ({clear} of {len(rows)})"

    # For each set and each row of the audit, that row under every seed.
    columns = []
    for name in AUDITED:
        audits = [run["audit"] for run in study.runs(study.sets[name], command="audit")]
        columns.append(list(zip(*audits, strict=True)))
    rows = [
        [line[0][0]["change"], line[0][0]["figure"], *map(cell, line)]
        for line in zip(*columns, strict=True)
    ]
    return table(["change", "figure", *AUDITED], rows)


def fine_tuning_section(study: Study, depths: list[str]) -> str:
    if not depths:
        return "It was not run for this page. The script's `--finetune last-stage` adds its table."
    rows = [
        [name, f"`{depth}`", *figures]
        for depth in depths
        for name, *figures in headline_rows(study, "--finetune", depth)
    ]
    return table(["", "`--finetune`", "single view", "paper", "adaptive"], rows)


def data_table(study: Study) -> str:
    rows = []
    for name, data in study.sets.items():
        run = study.runs(data)[0]
        counts = (run["samples"]["test"], len(run["classes"]), run["groups"]["test"])
        rows.append([name, *map(str, counts), ", ".join(run["views"])])
    return table(["set", "samples", "classes", "groups", "views, the default first"], rows)


def demo_output(study: Study, page: Path) -> str:
    """What `make demo` prints of the headline and of Stage 1. Its plot goes beside the page."""
    folder = study.work / "demo"
    paragraphs = study.output("run", study.demo, "--out", str(folder)).split("\n\n")
    plot = "accuracy-against-views.svg"
    shutil.copyfile(folder / "plots" / plot, page.with_name(f"demo-{plot}"))
    return "\n\n".join(p.strip() for p in paragraphs if p.startswith(("Entropy: ", "Stage 1")))


def demo_predictions(study: Study) -> str:
    """A session with the demo's model, under the paths that `make demo` gives."""
    front, left = (f"data/demo/can-dots/3/{view}.jpg" for view in ("front", "left"))
    session = ""
    for words in ([front], [front, f"left={left}"], [front, f"left={left}", "--explain"]):
        here = [word.replace("data/demo", str(study.demo)) for word in words]
        session += f"$ build/mvtta predict out/demo/model {' '.join(words)}\n"
        session += study.output("predict", study.work / "demo/model", *here)
    return session.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("brain_mri", type=Path, metavar="BRAIN_MRI")
    parser.add_argument("eth80", type=Path, metavar="ETH80")
    parser.add_argument("modelnet10", type=Path, metavar="MODELNET10")
    parser.add_argument("--demo", type=Path, default=Path("data/demo"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--also", nargs="+", default=[], choices=["vgg16", "vit_b16"])
    parser.add_argument("--finetune", nargs="+", default=[], choices=["last-stage", "all"])
    parser.add_argument("--threads", help="changes no figure")
    parser.add_argument("--program", type=Path, default=Path("build/mvtta"))
    parser.add_argument("--work", type=Path, default=Path("out/results"))
    parser.add_argument("--page", type=Path, default=Path("docs/results.md"))
    args = parser.parse_args()

    work = args.work / digest(args.program.read_bytes())
    work.mkdir(parents=True, exist_ok=True)
    study = Study(
        args.program,
        work,
        {"brain-mri": args.brain_mri, "eth80": args.eth80, "modelnet10": args.modelnet10},
        args.demo,
        args.seeds,
        args.also,
        ["--threads", args.threads] if args.threads else [],
    )
    command = ["python3 bench/results.py BRAIN_MRI ETH80 MODELNET10 --seeds", *map(str, args.seeds)]
    for option, values in (("--also", args.also), ("--finetune", args.finetune)):
        command += [option, *values] if values else []
    parts = {
        "headline": headline_table(study),
        "seeds_table": seeds_table(study),
        "paper": paper_table(study),
        "backbones": backbone_table(study),
        "ablation": ablation_table(study),
        "confidence": confidence_table(study),
        "audit": audit_table(study),
        "fine_tuning": fine_tuning_section(study, args.finetune),
        "data": data_table(study),
        "demo": demo_output(study, args.page),
        "predictions": demo_predictions(study),
        "seeds": ", ".join(map(str, args.seeds)),
        "command": " ".join(command),
        "processor": processor(),
    }
    template = Template(Path(__file__).with_name("results.md.in").read_text())
    args.page.write_text(template.substitute(parts))


if __name__ == "__main__":
    main()

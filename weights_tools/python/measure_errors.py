"""Measures how far rounding moves each layer from PyTorch's float64, with the default checkpoints.

    python weights_tools/python/measure_errors.py build/mvtta --devices cpu reference --write

Prints a table. --write also puts it in docs/errors.md, and renews the errors that `mvtta compare`
calls normal: for each layer, the greatest of any image and back end, PyTorch's float32 included.
"""

import argparse
import json
import platform
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

import real_models
import torch
import torch_dump
from PIL import Image
from safetensors.torch import save_file
from seeded import Random, our_name, seeded_tensor
from torch import nn

NORMAL_ERRORS = Path(__file__).parents[2] / "src/checks/normal_errors.inc"
PAGE = Path(__file__).parents[2] / "docs/errors.md"

# Less than this is luck, which other weights or another order of summation would not share. One
# flipped ReLU can make the gradient's error a hundredfold, which a few images may not show.
LEAST_NORMAL = 1e-6
LEAST_NORMAL_GRADIENT = 1e-2

Errors = dict[str, float]


def generated_images(folder: Path) -> list[Path]:
    """A picture, and two extremes: noise, and black, in which every pooling window ties."""
    Image.fromarray(Random(0).pixels([224, 224, 3]).numpy()).save(folder / "noise.png")
    Image.new("RGB", (224, 224)).save(folder / "black.png")
    return [
        real_models.write_image(folder / "discs.png"),
        folder / "noise.png",
        folder / "black.png",
    ]


def compare(program: str, dump: Path, exact: Path) -> Errors:
    printed = subprocess.run([program, "compare", dump, exact, "--json"], capture_output=True)
    layers = {layer["name"]: layer for layer in json.loads(printed.stdout)["layers"]}
    errors = {name: layer["error"] for name, layer in layers.items()}
    return errors | {"gradient length": layers["gradient"]["length_error"]}


def with_random_classifier(model: Any, file: Path) -> str:
    """DINOv2 has no classifier, and the gradient needs one. Returns the new checkpoint's path."""
    model.head = nn.Linear(model.num_features, 10)
    tensors = {n: seeded_tensor(n, x.shape, 1, 0) for n, x in model.head.state_dict().items()}
    model.head.load_state_dict(tensors)
    save_file({our_name(name): x for name, x in model.state_dict().items()}, file)
    return str(file)


def measure(
    program: str, backbone: str, devices: list[str], images: list[Path]
) -> Iterator[tuple[str, str, Errors]]:
    """Each back end's name, its precision, and its error in each layer."""
    model = real_models.converted_model(program, backbone)
    inputs = real_models.normalised(backbone, images)
    with tempfile.TemporaryDirectory() as name:
        single, exact, ours = (Path(name) / part for part in ["single", "exact", "ours"])
        weights = real_models.DEFAULTS[backbone]
        if backbone in real_models.TIMM_NAMES:
            weights = with_random_classifier(model, Path(name) / "weights.safetensors")
        torch_dump.dump(model, inputs, single, gradient=True)
        torch_dump.dump(model.double(), inputs, exact, gradient=True)
        yield "PyTorch float32", "strict", compare(program, single, exact)
        for device in devices:
            for precision in ["strict"] if device == "reference" else ["strict", "fast"]:
                options = ["--weights", weights, "--device", device, "--precision", precision]
                outputs = ["--layers", "--gradient", "--out", str(ours)]
                command = [program, "inspect", *map(str, images), *options, *outputs]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                backend = json.loads((ours / "dump.json").read_text())["backend"]
                yield backend, precision, compare(program, ours, exact)


def normal_rows(backbone: str, runs: list[tuple[str, str, Errors]]) -> Iterator[str]:
    """Leaves out a module that only holds others, since it repeats the last of them."""
    written: dict[str, str] = {}
    for layer in runs[-1][2]:
        least = LEAST_NORMAL_GRADIENT if "gradient" in layer else LEAST_NORMAL
        strict = max(least, *(errors[layer] for _, kind, errors in runs if kind == "strict"))
        fast = max(strict, *(errors[layer] for _, _, errors in runs))
        figures = f"{strict:.1e}, {fast:.1e}"
        inner = [earlier for name, earlier in written.items() if name.startswith(layer + ".")]
        if inner[-1:] != [figures]:
            written[layer] = figures
            yield f'{{"{backbone}", "{layer}", {figures}}},\n'


def other_rows(file: Path, start: str, measured: list[str]) -> list[str]:
    """The file's rows for the backbones that were not measured this time."""
    matches = (re.match(start, line) for line in file.read_text().splitlines())
    return [match.string for match in matches if match and match[1] not in measured]


def write_page(program: str, table: list[str]) -> None:
    version = subprocess.check_output([program, "--version"], text=True).strip()
    conditions = (
        f"Measured with mvtta {version} and PyTorch {torch.__version__}, on {platform.machine()}."
    )
    template = Template(Path(__file__).with_name("errors.md.in").read_text())
    PAGE.write_text(template.substitute(conditions=conditions, table="\n".join(table)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--devices", nargs="+", default=["cpu"])
    parser.add_argument(
        "--images", nargs="+", type=Path, default=[], help="PNG files, beside three generated"
    )
    parser.add_argument("--backbones", nargs="+", default=list(real_models.DEFAULTS))
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()

    rows = [
        "// Written by weights_tools/python/measure_errors.py: backbone, layer, strict, fast.\n"
    ]
    table = [
        "| backbone | back end | features | logits | worst layer | gradient |",
        "|---" * 6 + "|",
    ]
    with tempfile.TemporaryDirectory() as folder:
        images = generated_images(Path(folder))
        for backbone in arguments.backbones:
            runs = list(
                measure(arguments.program, backbone, arguments.devices, images + arguments.images)
            )
            rows += normal_rows(backbone, runs)
            for backend, _, errors in runs:
                worst = max(error for layer, error in errors.items() if "gradient" not in layer)
                figures = [errors["features"], errors["logits"], worst, errors["gradient"]]
                cells = [backbone, backend, *(f"{x:.1e}" for x in figures)]
                table.append("| " + " | ".join(cells) + " |")
    print(*table, sep="\n")
    if arguments.write:
        kept = other_rows(NORMAL_ERRORS, r'\{"(\w+)"', arguments.backbones)
        NORMAL_ERRORS.write_text("".join([rows[0], *(row + "\n" for row in kept), *rows[1:]]))
        kept = other_rows(PAGE, r"\| (\w+) \|", ["backbone", *arguments.backbones])
        write_page(arguments.program, [*table[:2], *kept, *table[2:]])


if __name__ == "__main__":
    main()

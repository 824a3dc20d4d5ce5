"""Writes the golden values in tests/golden, which PyTorch computes in float64.

python weights_tools/python/make_golden.py tests/golden [--real]
"""

import argparse
import json
import tempfile
from pathlib import Path

import golden_method
import golden_networks
import golden_ops
import real_models
import torch_dump
from safetensors.torch import save_file
from torch import Tensor


def save(arrays: dict[str, Tensor], path: Path) -> None:
    save_file({name: x.detach().float().contiguous() for name, x in arrays.items()}, path)


def real_logits(name: str) -> Tensor:
    """Or the features, of a checkpoint that has no classifier."""
    with tempfile.TemporaryDirectory() as folder:
        images = real_models.normalised(name, [real_models.write_image(Path(folder) / "image.png")])
    arrays = torch_dump.run(real_models.published_model(name).double(), images)
    return arrays.get("logits", arrays["features"])


def write(folder: Path, real: bool = False) -> None:
    save(golden_ops.make(), folder / "ops.safetensors")
    save(golden_networks.make(), folder / "networks.safetensors")
    (folder / "method.json").write_text(json.dumps(golden_method.make(), indent=1) + "\n")
    if real:
        logits = {name: real_logits(name) for name in real_models.PINNED}
        save(logits, folder / "real_logits.safetensors")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--real", action="store_true", help="also run the real checkpoints")
    write(**vars(parser.parse_args()))

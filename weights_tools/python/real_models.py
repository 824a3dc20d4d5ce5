"""The default checkpoints in the libraries that publish them, and images to try them on."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch_dump
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file
from seeded import Random, our_name
from torch import Tensor, device, nn
from torchvision import models

DEFAULTS = {
    "resnet50": "timm/resnet50.a1_in1k",
    "vgg16": "timm/vgg16.tv_in1k",
    "vit_b16": "google/vit-base-patch16-224",
    "resnet18": "timm/resnet18.a1_in1k",
    "dinov2_s": "facebook/dinov2-small",
    "dinov2_b": "facebook/dinov2-base",
}
TIMM_NAMES = {"dinov2_s": "vit_small_patch14_dinov2", "dinov2_b": "vit_base_patch14_dinov2"}
PINNED = [*DEFAULTS.values(), "microsoft/resnet-50"]


def published_model(name: str) -> nn.Module:
    """Loaded by timm or transformers, with none of our code."""
    if name.startswith("timm/"):
        import timm

        return timm.create_model(f"hf_hub:{name}", pretrained=True).eval()
    import transformers

    kind = (
        transformers.AutoModel if "dinov2" in name else transformers.AutoModelForImageClassification
    )
    model: nn.Module = kind.from_pretrained(name)
    return model.eval()


def empty_model(backbone: str) -> nn.Module:
    """torchvision's model or, for DINOv2, timm's."""
    with device("meta"):
        if backbone in TIMM_NAMES:
            import timm

            return timm.create_model(TIMM_NAMES[backbone], img_size=224)
        model: nn.Module = models.get_model(backbone.replace("vit_b16", "vit_b_16"))
        return model


def converted_model(program: str, backbone: str) -> nn.Module:
    """The model with the default checkpoint, as `mvtta convert` writes it."""
    model = empty_model(backbone)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "converted.safetensors"
        command = [program, "convert", DEFAULTS[backbone], "--out", str(file)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        theirs = {our_name(name): name for name in model.state_dict()}
        model.load_state_dict({theirs[n]: x for n, x in load_file(file).items()}, assign=True)
        with safe_open(file, "pt") as opened:
            epsilon = json.loads(opened.metadata()["layer_norm_eps"])
    for module in model.modules():
        if isinstance(module, nn.LayerNorm):
            module.eps = epsilon
    return model.eval()


def normalised(name: str, paths: Sequence[Path]) -> Tensor:
    if "vit" in name:
        return torch_dump.preprocess(paths, mean=[0.5] * 3, std=[0.5] * 3)
    return torch_dump.preprocess(paths)


def write_image(path: Path, seed: int = 0) -> Path:
    """Shaded discs on a gradient, with grain. In whole numbers, so that it is the same anywhere."""
    random = Random(seed)
    y, x = np.mgrid[:300, :400]
    pixels = np.stack([x // 2, y // 2 + 40, 220 - (x + y) // 4], axis=2)
    for row, column, size, *colour in random.pixels([9, 6]).tolist():
        inside = (30 + size // 4) ** 2 - (y - row - 20) ** 2 - (x - column * 3 // 2) ** 2
        shaded = np.array(colour) * (inside[..., None] + 3000) // (inside.max() + 3000)
        pixels = np.where(inside[..., None] > 0, shaded, pixels)
    grain = random.pixels(pixels.shape).numpy() // 16
    Image.fromarray(np.clip(pixels + grain, 0, 255).astype(np.uint8)).save(path)
    return path

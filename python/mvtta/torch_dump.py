"""The PyTorch side of a cross-check. It imports PyTorch only when it is called.

    images = torch_dump.preprocess(["cup.png"])
    arrays = torch_dump.run(model.eval(), images)       # for mvtta.compare
    torch_dump.dump(model.eval(), images, "pytorch")    # for: mvtta compare ours pytorch
    head = torch_dump.load_head("results/model")

It uses nothing else of the package, so a copy of this file works by itself.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor, nn

BLOCK = r"encoder.layers.encoder_layer_"

# timm's and transformers' module names to torchvision's, applied in order.
RENAMES = [
    (r"(^|(?<=\.))(module|_orig_mod)\.", ""),
    (r"^(resnet|vit|dinov2|timm_model)\.", ""),
    (r"^embedder\.embedder\.convolution$", "conv1"),
    (r"^embedder\.embedder\.normalization$", "bn1"),
    (r"^(embedder\.embedder|act1)$", "relu"),
    (r"^embedder\.pooler$", "maxpool"),
    (r"^(pooler|global_pool)$", "avgpool"),
    *[(rf"^encoder\.stages\.{i}(\.layers)?", f"layer{i + 1}") for i in range(6)],
    *[(rf"\.layer\.{i}\.convolution$", f".conv{i + 1}") for i in range(3)],
    *[(rf"\.layer\.{i}\.normalization$", f".bn{i + 1}") for i in range(3)],
    (r"\.shortcut\.convolution$", ".downsample.0"),
    (r"\.shortcut\.normalization$", ".downsample.1"),
    (r"^pre_logits\.fc1$", "classifier.0"),
    (r"^pre_logits\.fc2$", "classifier.3"),
    (r"^(patch_embed\.proj|embeddings\.patch_embeddings\.projection)$", "conv_proj"),
    (r"^(pos_drop|embeddings)$", "encoder.dropout"),
    (r"^(blocks|layers|encoder\.layer)\.", BLOCK),
    (r"\.(norm1|layernorm_before)$", ".ln_1"),
    (r"\.(norm2|layernorm_after)$", ".ln_2"),
    (r"\.(ls|layer_scale)([12])$", r".ls_\2"),
    (r"\.(attn|attention)$", ".self_attention"),
    (r"\.(mlp\.fc1|intermediate\.dense)$", ".mlp.0"),
    (r"\.(mlp\.act|mlp\.activation_fn|intermediate)$", ".mlp.1"),
    (r"(?<=\d)\.(mlp\.fc2|output\.dense)$", ".mlp.3"),
    (r"^(norm|layernorm)$", "encoder.ln"),
    (r"^head$", "heads.head"),
]


def preprocess(
    paths: Sequence[str | Path],
    mean: Sequence[float] = (0.485, 0.456, 0.406),
    std: Sequence[float] = (0.229, 0.224, 0.225),
    size: int = 224,
) -> Tensor:
    """The images as mvtta reads them, normalised: [n, 3, size, size]."""
    import torch
    from PIL import Image, ImageOps
    from torchvision import transforms as t

    steps = t.Compose([t.Resize(size), t.CenterCrop(size), t.ToTensor(), t.Normalize(mean, std)])
    return torch.stack(
        [steps(ImageOps.exif_transpose(Image.open(p)).convert("RGB")) for p in paths]
    )


def run(
    model: nn.Module, images: Tensor | NDArray[Any], gradient: bool = False
) -> dict[str, Tensor]:
    """The input, each module's result, the features, any logits, and ODIN's gradient if asked."""
    import torch

    results: dict[str, list[Tensor]] = {}
    last_linear: list[Tensor] = []  # its input and its result

    def keep(name: str, module: nn.Module, inputs: tuple[Tensor, ...], output: Any) -> None:
        output = output[0] if isinstance(output, tuple) else output
        if torch.is_tensor(output):  # cloned, since a ReLU may overwrite it in place
            results.setdefault(name, []).append(output.detach().clone())
        if isinstance(module, torch.nn.Linear):
            last_linear[:] = inputs[0], results[name][-1]

    images = torch.as_tensor(images).detach().to(next(model.parameters())).requires_grad_(gradient)
    hooks = [m.register_forward_hook(partial(keep, n)) for n, m in model.named_modules() if n]
    try:
        with torch.set_grad_enabled(gradient):
            output = final_result(model(images))
    finally:
        for hook in hooks:
            hook.remove()
    # A module that runs more than once, as a ResNet block's ReLU does, has no one result.
    arrays = {
        torchvision_name(name): found[0] for name, found in results.items() if len(found) == 1
    }
    arrays.pop("features", None)  # VGG's convolutions; the last pooling has its own name too
    arrays = {"input": images} | arrays
    if last_linear and ends_in(last_linear[1], output):
        arrays |= {"features": last_linear[0], "logits": output}
    else:
        arrays["features"] = output
    if gradient:
        if "logits" not in arrays:
            raise ValueError("the model has no classifier, so it has no gradient")
        if output.shape[1] == 1:  # the log-odds of class 1
            output = torch.cat([torch.zeros_like(output), output], 1)
        top = (output / 1000).log_softmax(1).max(1).values
        arrays["gradient"] = torch.autograd.grad(top.sum(), images)[0]
    return {name: array.detach() for name, array in arrays.items()}


def final_result(output: Any) -> Tensor:
    """The logits or, of a model without a classifier, the features."""
    import torch

    result: Tensor = getattr(output, "logits", output)
    if isinstance(result, torch.Tensor):
        return result
    last = output.last_hidden_state  # transformers' tokens, or its maps
    result = last[:, 0] if last.ndim == 3 else output.pooler_output
    return result.flatten(1)


def ends_in(linear_result: Tensor, output: Tensor) -> bool:
    """Whether that linear layer is a classifier. VGG's last hidden layer has a ReLU after it."""
    if linear_result.shape != output.shape:
        return False
    return linear_result.equal(output) or not linear_result.relu().equal(output)


def torchvision_name(name: str) -> str:
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def dump(
    model: nn.Module, images: Tensor | NDArray[Any], folder: str | Path, gradient: bool = False
) -> None:
    """Writes what `mvtta inspect --layers --out` does, for normalised images [n, 3, h, w]."""
    import torch

    arrays = run(model, images, gradient)
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if stale := sorted(file.name for file in folder.glob("*.npy") if file.stem not in arrays):
        raise FileExistsError(f"{folder} holds {stale[0]}, which is no part of this dump")
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array.float().cpu().contiguous().numpy())
    precision = "fast" if arrays["features"].element_size() == 2 else "strict"
    origin = {"precision": precision, "backend": f"PyTorch {torch.__version__}", "order": [*arrays]}
    (folder / "dump.json").write_text(json.dumps(origin, indent=1) + "\n")


def read_model(folder: str | Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """A trained model's description and tensors."""
    from safetensors.torch import load_file

    description = json.loads((Path(folder) / "model.json").read_text(encoding="utf-8"))
    return description, load_file(Path(folder) / description["tensors"])


def make_head(tensors: dict[str, Tensor], dropout: float) -> nn.Sequential:
    """The layers of a head, from the tensors that `read_model` gives."""
    from torch import nn

    layers: list[nn.Module] = []
    for i in range(sum(name.startswith("head.") for name in tensors) // 2):
        weight, bias = tensors[f"head.{i}.weight"], tensors[f"head.{i}.bias"]
        linear = nn.Linear(weight.shape[1], weight.shape[0], dtype=weight.dtype)
        linear.load_state_dict({"weight": weight, "bias": bias})
        layers += [linear, nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


def load_head(folder: str | Path) -> nn.Sequential:
    """The head that mvtta trained, from features to logits, with its dropout off."""
    description, tensors = read_model(folder)
    return make_head(tensors, description["dropout"]).eval()

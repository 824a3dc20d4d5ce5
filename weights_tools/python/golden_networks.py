"""The tiny networks, their gradients, and training. See tests/golden/networks_test.cpp."""

import re
from typing import Any

import torch
import torch.nn.functional as F
import torch_dump
from seeded import (
    BACKBONES,
    Random,
    derive_seed,
    head_tensors,
    our_name,
    run_with_dropout,
    tiny_model,
)
from torch import Tensor, nn

Arrays = dict[str, Tensor]


def thinned(tensor: Tensor, count: int = 64) -> Tensor:
    """A few values from all over a tensor, which keeps the files small."""
    return tensor.detach().flatten()[
        torch.arange(min(count, tensor.numel())) * 7919 % tensor.numel()
    ]


def images(seed: int) -> Tensor:
    return Random(seed).tensor([2, 64, 64, 3], -2, 2).permute(0, 3, 1, 2)


def forward_and_gradient(backbone: str) -> Arrays:
    arrays = torch_dump.run(tiny_model(backbone), images(1), gradient=True)
    whole = {name: arrays.pop(name) for name in ["features", "logits"]}
    whole["gradient"] = thinned(arrays.pop("gradient"), 2048)
    return whole | {name: thinned(array) for name, array in arrays.items()}


def parameter_gradients(backbone: str) -> Arrays:
    model = tiny_model(backbone)
    loss = F.cross_entropy(model(images(1)), torch.tensor([3, 7]), reduction="sum")
    parameters = trainable(model)
    gradients = torch.autograd.grad(loss, list(parameters.values()))
    return {name: thinned(gradient) for name, gradient in zip(parameters, gradients, strict=True)}


def trainable(model: nn.Module) -> Arrays:
    """All but BatchNorm's and LayerScale's, which stay frozen."""
    return {
        our_name(name): parameter
        for name, parameter in model.named_parameters()
        if not isinstance(model.get_submodule(name.rpartition(".")[0]), nn.BatchNorm2d)
        and not name.endswith("gamma")
    }


def depth_parts(model: Any, x: Tensor) -> list[Tensor]:
    """The parts of a row of features from several depths."""
    if hasattr(model, "get_intermediate_layers"):
        blocks = model.get_intermediate_layers(
            x, [1, 2, 3, 4], reshape=True, return_prefix_tokens=True, norm=True
        )
        parts: list[Tensor] = []
        for whole, first in blocks[::-1]:
            parts.append(first[:, 0])
            for patches in (whole, whole[:, :, 1:3, 1:3]):
                parts += [patches.mean((2, 3)), patches.amax((2, 3))]
        return parts
    means: list[Tensor] = []
    is_resnet = hasattr(model, "layer1")
    for name, module in model.named_modules():
        if re.fullmatch(r"layer\d", name) if is_resnet else isinstance(module, nn.MaxPool2d):
            module.register_forward_hook(lambda _, __, y: means.insert(0, y.mean((2, 3))))
    features = without_classifier(model)(x)
    return means if is_resnet else [features, *means]


def several_depths(backbone: str) -> Arrays:
    """The row, and the gradients of a random mix of it."""
    model, x = tiny_model(backbone), images(1).requires_grad_()
    parts = depth_parts(model, x)
    row = torch.cat(parts, 1)
    targets = {"image": x} | trainable(without_classifier(model))
    mix = (row * Random(2).tensor(row.shape, -1, 1)).sum()
    gradients = zip(targets, torch.autograd.grad(mix, list(targets.values())), strict=True)
    arrays = {"features": row, "widths": torch.tensor([part.shape[1] for part in parts])}
    kept = ("image", "encoder.ln.")  # That LayerNorm serves every depth.
    return arrays | {"d" + name: thinned(d, 512) for name, d in gradients if name.startswith(kept)}


def resampled_positions() -> Arrays:
    """Each library's way, from a side of 7 to a smaller and a larger one."""
    positions = Random(6).tensor([1, 50, 3], -1, 1)
    grid = positions[:, 1:].reshape(1, 7, 7, 3).permute(0, 3, 1, 2)
    arrays = {}
    for side in [3, 9]:
        ways: dict[str, dict[str, Any]] = {
            "plain": {"size": side},
            "align_corners": {"size": side, "align_corners": True},
            "antialias": {"size": side, "antialias": True},
            "offset": {"scale_factor": (side + 0.1) / 7},
        }
        for way, options in ways.items():
            patches = F.interpolate(grid, mode="bicubic", **options).flatten(2).transpose(1, 2)
            arrays[f"{way} {side}"] = torch.cat([positions[:, :1], patches], 1)
    return arrays


def without_classifier(model: nn.Module) -> nn.Module:
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Linear) and module.out_features == 10:
            model.set_submodule(name, nn.Identity())
    return model


def train(body: nn.Module, widths: list[int], batches: list[Tensor], rate: float) -> Arrays:
    """Steps of Adam on a body and a head: each step's loss, and how far each parameter moved."""
    head = torch_dump.make_head(head_tensors(widths, seed=4), 0.2)
    parameters = trainable(body)
    for name, parameter in head.named_parameters():
        position, kind = name.split(".")
        parameters[f"head.{int(position) // 3}.{kind}"] = parameter
    before = {name: parameter.detach().clone() for name, parameter in parameters.items()}
    adam = torch.optim.Adam(parameters.values(), lr=rate)
    losses = []
    for step, batch in enumerate(batches, start=1):
        logits = run_with_dropout(head, body(batch), derive_seed(5, "dropout"), step)
        losses.append(F.cross_entropy(logits, (torch.arange(len(batch)) + step) % widths[-1]))
        adam.zero_grad()
        torch.autograd.backward(losses[-1])
        adam.step()
    moves = {name: thinned(parameters[name] - start) for name, start in before.items()}
    return moves | {"losses": torch.stack(losses)}


def fine_tuning(backbone: str) -> Arrays:
    model = without_classifier(tiny_model(backbone))
    features = model(images(1)).shape[1]
    return train(model, [features, 16, 3], [images(10 + step) for step in range(4)], 1e-4)


def head_training() -> Arrays:
    sizes = [16, 16, 16, 16, 16, 7]  # the last batch of an epoch is ragged
    batches = [Random(20 + i).tensor([size, 40], -1, 2) for i, size in enumerate(sizes)]
    return train(nn.Identity(), [40, 512, 128, 32, 5], batches, 1e-3)


def make() -> Arrays:
    groups = {"head/training": head_training(), "positions/resampled": resampled_positions()}
    for backbone in BACKBONES:
        groups[f"{backbone}/layers"] = forward_and_gradient(backbone)
        groups[f"{backbone}/gradients"] = parameter_gradients(backbone)
        groups[f"{backbone}/training"] = fine_tuning(backbone)
    for backbone in ["resnet18", "vgg11_bn", "dinov2_s"]:
        groups[f"{backbone}/depths"] = several_depths(backbone)
    return {f"{group}/{name}": x for group, arrays in groups.items() for name, x in arrays.items()}

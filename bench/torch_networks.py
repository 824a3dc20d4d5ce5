"""The backbones, the head and ODIN in PyTorch, written for speed. The benchmarks' main peer."""

from pathlib import Path
from typing import Any

import torch
import torchvision
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

FEATURES = {
    "resnet50": 2048,
    "vgg16": 4096,
    "vit_b16": 768,
    "resnet18": 512,
    "dinov2_s": 384,
    "dinov2_b": 768,
}
CONVOLUTIONAL = ("resnet50", "vgg16", "resnet18")

# torchvision has no DINOv2. These are timm's, and the renames take our tensors' names to timm's.
DINOV2 = {"dinov2_s": "vit_small_patch14_dinov2", "dinov2_b": "vit_base_patch14_dinov2"}
RENAMES = {
    "conv_proj": "patch_embed.proj",
    "class_token": "cls_token",
    "encoder.pos_embedding": "pos_embed",
    "encoder.layers.encoder_layer_": "blocks.",
    "ln_": "norm",
    ".ls_": ".ls",
    "self_attention.in_proj_": "attn.qkv.",
    "self_attention.out_proj": "attn.proj",
    "mlp.0": "mlp.fc1",
    "mlp.3": "mlp.fc2",
    "encoder.ln": "norm",
}


def statistics(name: str) -> tuple[Tensor, Tensor]:
    """The mean and deviation of the default checkpoint, as [3, 1, 1]."""
    imagenet = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    mean, deviation = ([0.5] * 3, [0.5] * 3) if name == "vit_b16" else imagenet
    return torch.tensor(mean).view(3, 1, 1), torch.tensor(deviation).view(3, 1, 1)


def load_dinov2(name: str, weights: Path) -> nn.Module:
    import timm

    with torch.device("meta"):
        model = timm.create_model(DINOV2[name], img_size=224)
    state = {key: x for key, x in load_file(weights).items() if not key.startswith("heads.")}
    for ours, theirs in RENAMES.items():
        state = {key.replace(ours, theirs): x for key, x in state.items()}
    model.load_state_dict(state, assign=True)
    return model.eval()


def load_torchvision(name: str, weights: Path) -> nn.Module:
    with torch.device("meta"):  # skips the random initialisation
        model = torchvision.models.get_model(name.replace("vit_b16", "vit_b_16"))
    state = load_file(weights)
    state |= {key: torch.tensor(0) for key in model.state_dict() if "num_batches" in key}
    model.load_state_dict(state, assign=True)
    model.eval()
    if name.startswith("resnet"):
        model.fc = nn.Identity()
        model = fuse(model, inplace=True)  # folds BatchNorm
    elif name == "vgg16":
        model.classifier[6] = nn.Identity()
    else:
        model.heads = nn.Identity()
    backbone: nn.Module = model
    return backbone


def load_backbone(name: str, weights: Path, channels_last: bool = True) -> nn.Module:
    """The model up to its features, from a file that `mvtta convert` wrote."""
    model: Any = (load_dinov2 if name in DINOV2 else load_torchvision)(name, weights)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    backbone: nn.Module = model.requires_grad_(False).to(memory_format=layout)
    return backbone


def make_head(features: int, classes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in [(features, 512), (512, 128), (128, 32)]:
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(0.2)]
    return nn.Sequential(*layers, nn.Linear(32, classes))


def train_head(head: nn.Module, features: Tensor, labels: Tensor, epochs: int) -> None:
    optimizer = torch.optim.Adam(head.parameters(), lr=1e-3, fused=True)
    head.train()
    for _ in range(epochs):
        for batch in torch.randperm(len(labels)).split(16):  # type: ignore[no-untyped-call]
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(head(features[batch]), labels[batch])
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
    head.eval()


def odin(backbone: nn.Module, head: nn.Module, images: Tensor, deviation: Tensor) -> Tensor:
    images = images.detach().requires_grad_()
    confidence = (head(backbone(images)) / 1000).log_softmax(1).max(1).values
    (gradient,) = torch.autograd.grad(confidence.sum(), images)
    with torch.inference_mode():
        nudged = images + torch.where(gradient >= 0, 0.0014, -0.0014).to(images) / deviation
        score: Tensor = 1 - (head(backbone(nudged)).double() / 1000).softmax(1).max(1).values
    return score

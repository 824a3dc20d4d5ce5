"""mvtta's random numbers and seeded weights, mirrored so that golden files need not hold them."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torchvision.models import resnet, vgg, vision_transformer

BACKBONES = ["resnet50", "vgg16", "vit_b16", "resnet18", "vgg11_bn", "dinov2_s"]

# timm's names for a ViT's tensors to ours, applied in order.
TIMM_TENSORS = [
    (r"^patch_embed\.proj", "conv_proj"),
    (r"^cls_token", "class_token"),
    (r"^pos_embed", "encoder.pos_embedding"),
    (r"^blocks\.", "encoder.layers.encoder_layer_"),
    (r"^norm\.", "encoder.ln."),
    (r"^head\.", "heads.head."),
    (r"\.norm([12])", r".ln_\1"),
    (r"\.ls([12])", r".ls_\1"),
    (r"attn\.qkv\.", "self_attention.in_proj_"),
    (r"attn\.proj", "self_attention.out_proj"),
    (r"mlp\.fc1", "mlp.0"),
    (r"mlp\.fc2", "mlp.3"),
]


def our_name(tensor: str) -> str:
    """torchvision has no DINOv2, so that one is timm's, whose names are not ours."""
    for pattern, replacement in TIMM_TENSORS:
        tensor = re.sub(pattern, replacement, tensor)
    return tensor


def splitmix(seed: int, counters: NDArray[np.uint64]) -> NDArray[np.uint64]:
    bits = np.uint64(seed) + (counters + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))


def random_bits(seed: int, counter: int) -> int:
    return int(splitmix(seed, np.array([counter], dtype=np.uint64))[0])


def derive_seed(seed: int, purpose: str) -> int:
    for letter in purpose.encode():
        seed = random_bits(seed, letter)
    return seed


class Random:
    """src/core/random.h. Its tensors are float64, with values that float32 holds exactly."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.counter = 0

    def tensor(self, shape: Sequence[int], low: float, high: float) -> Tensor:
        first, self.counter = self.counter, self.counter + math.prod(shape)
        bits = splitmix(self.seed, np.arange(first, self.counter, dtype=np.uint64))
        unit = (bits >> np.uint64(40)) / 2**24
        return torch.from_numpy(low + (high - low) * unit).float().double().reshape(tuple(shape))

    def pixels(self, shape: Sequence[int]) -> Tensor:
        return self.tensor(shape, 0, 256).to(torch.uint8)


def dropout(x: Tensor, rate: float, seed: int, step: int) -> Tensor:
    keeps = Random(random_bits(seed, step)).tensor(x.shape, 0, 1) >= float(np.float32(rate))
    return x * keeps / (1 - rate)


def head_tensors(widths: Sequence[int], seed: int) -> dict[str, Tensor]:
    random = Random(derive_seed(seed, "head"))
    tensors = {}
    for i, (inputs, outputs) in enumerate(zip(widths, widths[1:], strict=False)):
        bound = 1 / math.sqrt(inputs)
        tensors[f"head.{i}.weight"] = random.tensor([outputs, inputs], -bound, bound)
        tensors[f"head.{i}.bias"] = random.tensor([outputs], -bound, bound)
    return tensors


def run_with_dropout(head: nn.Sequential, x: Tensor, seed: int, step: int) -> Tensor:
    """The head with mvtta's dropout masks in the place of PyTorch's."""
    for i, layer in enumerate(head):
        if isinstance(layer, nn.Dropout):
            x = dropout(x, layer.p, random_bits(seed, i // 3), step)
        else:
            x = layer(x)
    return x


def tiny_vgg(plan: str, width: int, hidden: int, batch_norm: bool) -> nn.Module:
    layers = [size if size == "M" else size * width // 64 for size in vgg.cfgs[plan]]
    with torch.device("meta"):
        model: nn.Module = vgg.VGG(vgg.make_layers(layers, batch_norm), init_weights=False)
    first = [nn.Linear(32 * width, hidden), nn.ReLU(), nn.Dropout()]
    second = [nn.Linear(hidden, hidden), nn.ReLU(), nn.Dropout()]
    model.classifier = nn.Sequential(*first, *second, nn.Linear(hidden, 10))
    model.avgpool = nn.Identity()  # which it is for 224 pixels
    return model


def tiny_resnet(block: Any, width: int, depths: Sequence[int]) -> nn.Module:
    with torch.device("meta"):
        full = resnet.ResNet(block, [1, 1, 1, 1])
    full.conv1, full.bn1 = nn.Conv2d(3, width, 7, 2, 3, bias=False), nn.BatchNorm2d(width)
    full.inplanes, full.fc = width, nn.Linear(8 * width * block.expansion, 10)
    for i, blocks in enumerate(depths):
        stage = full._make_layer(block, width << i, blocks, stride=2 if i else 1)
        setattr(full, f"layer{i + 1}", stage)
    model: nn.Module = full
    return model


def tiny_dinov2() -> nn.Module:
    from timm.models.vision_transformer import VisionTransformer

    return VisionTransformer(
        64, 14, num_classes=10, embed_dim=16, depth=5, num_heads=2, mlp_ratio=2.5, init_values=1
    )


def tiny_architecture(backbone: str) -> nn.Module:
    """torchvision's and timm's own classes, sized like mvtta's tiny networks."""
    makers: dict[str, Callable[[], nn.Module]] = {
        "resnet50": lambda: tiny_resnet(resnet.Bottleneck, 4, [2, 1, 1, 1]),
        "resnet18": lambda: tiny_resnet(resnet.BasicBlock, 3, [1, 2, 1, 1]),
        "vgg16": lambda: tiny_vgg("D", 4, 48, batch_norm=False),
        "vgg11_bn": lambda: tiny_vgg("A", 2, 20, batch_norm=True),
        "vit_b16": lambda: vision_transformer.VisionTransformer(
            64, 16, 2, 3, 24, 96, num_classes=10
        ),
        "dinov2_s": tiny_dinov2,
    }
    return makers[backbone]().to_empty(device="cpu")


def seeded_tensor(name: str, shape: Sequence[int], gain: float, seed: int) -> Tensor:
    random = Random(derive_seed(seed, name))
    if name.endswith("weight") and len(shape) > 1:
        bound = math.sqrt(3 * gain / math.prod(shape[1:]))
        return random.tensor(shape, -bound, bound)
    if name.endswith(("weight", "running_var")):
        return random.tensor(shape, 0.5, 1.5)
    return random.tensor(shape, -0.25, 0.25)


def tiny_model(backbone: str, seed: int = 0) -> nn.Module:
    """seeded_weights(backbone, true, seed), in float64 and in evaluation mode."""
    model = tiny_architecture(backbone).double()
    gain = 2 if backbone.startswith("vgg") else 1
    tensors = model.state_dict().items()
    model.load_state_dict(
        {name: seeded_tensor(our_name(name), t.shape, gain, seed) for name, t in tensors}
    )
    return model.eval()

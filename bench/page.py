"""What the scripts that write pages of figures share: tables, and the machine's name."""

import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

BACKBONES = {
    "resnet50": "ResNet-50",
    "vgg16": "VGG-16",
    "vit_b16": "ViT-B/16",
    "resnet18": "ResNet-18",
    "dinov2_s": "DINOv2-S",
    "dinov2_b": "DINOv2-B",
}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def processor() -> str:
    """The processor's name and family. A virtual machine's name alone says little."""
    cpuinfo = Path("/proc/cpuinfo").read_text()
    found = dict(re.findall(r"^(model name|cpu family)\s*: (.*)", cpuinfo, re.MULTILINE))
    family = f", family {found['cpu family']}" if "cpu family" in found else ""
    return f"{found.get('model name', 'an unnamed processor')} ({platform.machine()}{family})"

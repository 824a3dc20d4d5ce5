"""The jobs of `mvtta run` and `mvtta predict`, as one would write them in PyTorch.

Each feature is computed once, and ODIN runs only where its score is used.
"""

import argparse
import csv
import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn
from torch_networks import FEATURES, load_backbone, make_head, odin, statistics, train_head
from torchvision.transforms import functional


@functools.cache
def statistics_on(backbone: str, device: str) -> tuple[Tensor, Tensor]:
    mean, deviation = statistics(backbone)
    return mean.to(device), deviation.to(device)


def load_images(paths: Sequence[str], backbone: str, device: str = "cpu") -> Tensor:
    """Channels last. They travel as bytes, and a GPU's upload does not hold up the next batch."""
    pixels = torch.empty(len(paths), 224, 224, 3, dtype=torch.uint8, pin_memory=device != "cpu")
    places = pixels.numpy()

    def load(i: int) -> None:
        image = functional.resize(Image.open(paths[i]).convert("RGB"), 224)
        places[i] = functional.center_crop(image, 224)

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(load, range(len(paths))))
    mean, deviation = statistics_on(backbone, device)
    return (pixels.to(device, non_blocking=True).permute(0, 3, 1, 2) / 255 - mean) / deviation


def in_batches(
    paths: list[str], backbone: str, batch: int, f: Callable[[Tensor], Tensor], device: str = "cpu"
) -> Tensor:
    starts = range(0, len(paths), batch)
    return torch.cat([f(load_images(paths[i : i + batch], backbone, device)) for i in starts])


def cheap_metrics(head: nn.Sequential, features: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    """The probabilities, and each uncertainty but ODIN's."""
    hidden = head[:-1](features)
    p = head[-1](hidden).double().softmax(-1)
    dropped = torch.stack([head.train()(features).softmax(-1) for _ in range(10)]).mean(0)
    head.eval()
    top = p.max(-1).values
    return p, {
        "entropy": torch.special.entr(p).sum(-1),
        "nll": -top.log(),
        "brier": p.square().sum(-1) - 2 * top + 1,
        "mcd": torch.special.entr(dropped).sum(-1),
        "gradnorm": -hidden.abs().sum(-1) * (p - 1 / p.shape[-1]).abs().sum(-1),
    }


def gated_accuracy(p: Tensor, u: Tensor, labels: Tensor, split: dict[str, Tensor]) -> float:
    """Both stages. p is [samples, views, classes], and u is [samples, views]."""
    train, val, test = split["train"], split["val"], split["test"]
    votes = torch.zeros(p.shape[2], p.shape[1] - 1)
    votes.index_put_((labels[train], u[train, 1:].argmin(1)), torch.tensor(1.0), accumulate=True)
    first = p[:, 0].argmax(1)
    fused = (p[:, 0] + p[torch.arange(len(p)), 1 + votes.argmax(1)[first]]).argmax(1)
    taus = torch.linspace(u[val, 0].max(), u[val, 0].min(), 11)
    right = (torch.where(u[:, 0] > taus[:, None], fused, first) == labels).double()
    return float(right[right[:, val].mean(1).argmax(), test].mean())


def run(model: nn.Module, name: str, manifest: Path, batch: int, device: str) -> None:
    """The manifest has a split column, and lists each sample's views together, in one order."""
    with manifest.open() as file:
        rows = list(csv.DictReader(file))
    views = len({row["view"] for row in rows})
    classes = sorted({row["label"] for row in rows})
    labels = torch.tensor([classes.index(row["label"]) for row in rows[::views]])
    split = {
        part: torch.tensor([row["split"] == part for row in rows[::views]])
        for part in ("train", "val", "test")
    }
    paths = [row["path"] for row in rows]
    features = in_batches(paths, name, batch, torch.no_grad()(model), device)
    features = features.view(len(labels), views, -1)
    head = make_head(FEATURES[name], len(classes)).to(device)
    train_head(head, features[split["train"], 0], labels[split["train"]].to(device), epochs=10)
    p, metrics = cheap_metrics(head.requires_grad_(False), features)

    # Stage 1 reads the extra views of training samples, and Stage 2 the default view of the rest.
    used = split["train"][:, None] != (torch.arange(views) == 0)
    used_paths = [path for path, needed in zip(paths, used.flatten(), strict=True) if needed]
    deviation = statistics_on(name, device)[1]
    scores = in_batches(used_paths, name, batch, lambda x: odin(model, head, x, deviation), device)
    metrics["odin"] = torch.zeros(used.shape, dtype=torch.double).masked_scatter(used, scores.cpu())
    for metric, u in metrics.items():
        print(f"{metric} {gated_accuracy(p.cpu(), u.cpu(), labels, split):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["run", "predict"])
    parser.add_argument("backbone", choices=list(FEATURES))
    parser.add_argument("weights", type=Path)
    parser.add_argument("input", type=Path, help="a manifest, or an image")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--half", action="store_true", help="run the backbone in float16")
    parser.add_argument(
        "--tf32", action="store_true", help="allow TF32, as PyTorch does by default"
    )
    parser.add_argument("--channels-first", action="store_true", help="the other memory format")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    model = load_backbone(args.backbone, args.weights, not args.channels_first)
    if args.channels_first:
        model.register_forward_pre_hook(lambda _, images: images[0].contiguous())
    if args.device != "cpu":
        torch.backends.cudnn.allow_tf32 = args.tf32
        model.to(args.device)
    if args.half:
        model.half().register_forward_pre_hook(lambda _, images: images[0].half())
        model.register_forward_hook(lambda _, images, features: features.float())
    if args.job == "run":
        run(model, args.backbone, args.input, args.batch, args.device)
    else:
        with torch.inference_mode():
            features = model(load_images([args.input], args.backbone, args.device)).cpu()
            print(make_head(FEATURES[args.backbone], 3).eval()(features).softmax(1))


if __name__ == "__main__":
    main()

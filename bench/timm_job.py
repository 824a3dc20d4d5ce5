"""The job of `mvtta run --recipe adaptive --folds 5`, as one would write it with timm and sklearn.

It has the same features, each computed once, but a plainer head and a fixed order of views.
"""

import argparse
import csv
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from torch_job import in_batches

BLOCKS = [2, 5, 8, 11]  # counted from 0
SURE = 0.8


def features_of(paths: list[str], batch: int) -> NDArray[np.float32]:
    """Of each block, the class token and the pooled patches, all and middle: [images, 7680]."""
    model: Any = timm.create_model(
        "vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=224
    )
    model.eval()

    def row(images: torch.Tensor) -> torch.Tensor:
        parts = []
        for whole, first in model.get_intermediate_layers(
            images, BLOCKS, reshape=True, return_prefix_tokens=True, norm=True
        ):
            parts.append(first[:, 0])
            for patches in (whole, whole[:, :, 4:12, 4:12]):
                parts += [patches.mean((2, 3)), patches.amax((2, 3))]
        return torch.cat(parts, 1)

    with torch.inference_mode():
        return in_batches(paths, "dinov2_s", batch, row).numpy()


def beliefs(
    train: NDArray[np.float32], labels: NDArray[np.int64], test: NDArray[np.float32]
) -> NDArray[np.float64]:
    """After each view, [samples, views, classes], for features [samples, views, features]."""
    views, width = train.shape[1:]
    scaler = StandardScaler()
    x, y = scaler.fit_transform(train.reshape(-1, width)), labels.repeat(views)
    head = RidgeClassifier(alpha=width / 2)
    sample = np.arange(len(y)) // views
    folds = [(np.flatnonzero(sample % 5 != k), np.flatnonzero(sample % 5 == k)) for k in range(5)]
    scores = cross_val_predict(head, x, y, cv=folds, method="decision_function")
    calibration = LogisticRegression().fit(scores.reshape(len(y), -1), y)
    scores = head.fit(x, y).decision_function(scaler.transform(test.reshape(-1, width)))
    p = calibration.predict_proba(scores.reshape(len(scores), -1)).reshape(len(test), views, -1)
    return np.asarray(p.cumsum(1) / np.arange(1, views + 1)[:, None])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="lists each sample's views together, in order")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batch", type=int, default=4)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    with args.manifest.open() as file:
        rows = list(csv.DictReader(file))
    views = len({row["view"] for row in rows})
    labels = np.unique([row["label"] for row in rows[::views]], return_inverse=True)[1]
    x = features_of([row["path"] for row in rows], args.batch).reshape(len(labels), views, -1)

    right = taken = 0
    for train, test in StratifiedKFold(5).split(x, labels):
        p = beliefs(x[train], labels[train], x[test])
        stops = ((p.max(2) >= SURE) | (np.arange(views) == views - 1)).argmax(1)
        right += (p[np.arange(len(test)), stops].argmax(1) == labels[test]).sum()
        taken += (stops + 1).sum()
    print(f"{right / len(labels):.3f} at {taken / len(labels):.2f} views")


if __name__ == "__main__":
    main()

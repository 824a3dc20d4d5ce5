"""Writes data that is in memory as the files that a command reads, so both give one result."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import as_array, as_numbers, names_of, one_for_each, require_finite, views_present
from .command_line import PathLike, is_path, values_of
from .errors import Error, UsageError
from .pictures import as_file, is_pil_image
from .tables import write_table


@dataclass
class Descriptions:
    """What the caller says of an array [samples, views, ...], where a table has columns."""

    labels: Any = None
    groups: Any = None
    split: Any = None
    views: Any = None
    needs_labels: bool = True
    model: PathLike | None = None  # the one that is to read the array

    def refuse(self) -> None:
        for name in ("labels", "groups", "split", "views"):
            if getattr(self, name) is not None:
                raise UsageError(f"{name} goes with an array; a file or a table has its own")

    def columns(self, present: NDArray[np.bool_]) -> dict[str, Any]:
        """A row for each view that is present. They go view by view, to keep the views' order."""
        samples, views = present.shape
        view_of_row, sample_of_row = np.nonzero(present.T)
        if self.views is None and self.model is not None:
            require_numbered(views_of(self.model), views)
        names = names_of(range(views) if self.views is None else self.views, "views", views, "view")
        if len(set(names)) < views or not present[:, 0].any():
            raise Error(
                "the views need names that differ, and the first must not always be missing"
            )
        table = {"sample": sample_of_row, "view": np.array(names)[view_of_row]}
        for title, name in [("label", "labels"), ("group", "groups"), ("split", "split")]:
            values = getattr(self, name)
            if values is not None or (name == "labels" and self.needs_labels):
                table[title] = np.array(names_of(values, name, samples))[sample_of_row]
        return table


def views_of(model: PathLike) -> list[str]:
    """Of a model's folder, or of a results folder. If it is neither, the command will say so."""
    for place in ("model.json", "model/model.json"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            return [*map(str, json.loads(Path(os.fsdecode(model), place).read_bytes())["views"])]
    return []


def require_numbered(views: Sequence[str], given: int) -> None:
    """An array's views are named 0, 1 and so on, which must not pass for a model's other views."""
    numbered = [str(view) for view in range(max(given, len(views))) if str(view) in views]
    if numbered != views:
        raise UsageError(
            "give `views`, the name of each view in the array. If it has the model's order, that "
            f"is views={views}"
        )


def is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def columns_of(table: Any) -> dict[Any, Any]:
    """A DataFrame's index is among them if it has a name, since it may well be the group."""
    levels = [name for name in getattr(getattr(table, "index", None), "names", []) if name]
    index = {name: table.index.get_level_values(name) for name in levels}
    return index | {title: table[title] for title in getattr(table, "columns", table)}


def stage_data(data: Any, about: Descriptions, options: dict[str, Any], folder: Path) -> Any:
    """Gives the path of DATA, and leaves a path in options["features"] if there are any."""
    features = options.get("features")
    if features is not None and not is_path(features):
        options["features"] = save_features(features, folder)
    if is_path(data) or is_table(data):
        about.refuse()
        if is_path(data):
            return data
        table = with_image_files(columns_of(data), options, folder)
    elif features is not None:
        raise UsageError("`features` goes with a manifest; an array of features is itself the data")
    elif holds_features(data):
        rows = as_numbers(data, "features", "samples, views, features", np.float32)
        present = views_present(rows, "features")
        options["features"] = save_features(rows.swapaxes(0, 1)[present.T], folder)
        table = about.columns(present)
    else:
        table = table_of_images(data, about, options, folder)
    return write_table(folder / "samples.csv", table)


def save_features(value: Any, folder: Path) -> Path:
    features = as_array(value, "features")
    if features.dtype.kind != "f" or features.dtype.itemsize > 8:
        features = as_numbers(features, "features", "..., rows, features", np.float32)
    require_finite(features, "features")
    np.save(folder / "features.npy", features)
    return folder / "features.npy"


def holds_features(data: Any) -> bool:
    """Whether the first view that is given is a row of numbers, and not an image."""
    try:
        first = next(view for sample in data for view in sample if view is not None)
    except (TypeError, StopIteration):
        shape = getattr(data, "shape", None)
        raise Error(
            "the data must be a path, a table, or [samples, views] of images or of features, not "
            + (type(data).__name__ if shape is None else f"of the shape {list(shape)}")
        ) from None
    return not is_path(first) and not is_pil_image(first) and as_array(first, "data").ndim < 2


def table_of_images(
    data: Any, about: Descriptions, options: Mapping[str, Any], folder: Path
) -> dict[str, Any]:
    """For [samples, views] of images, with None for a view that is missing."""
    samples = [list(sample) for sample in data]
    if len({len(sample) for sample in samples}) > 1:
        raise Error("the samples differ in their number of views: give None for a missing one")
    present = np.array([[view is not None for view in sample] for sample in samples])
    upright = not options.get("ignore_exif")
    paths = [
        as_file(samples[i][view], f"data[{i}, {view}]", folder, upright)
        for view, i in np.argwhere(present.T)
    ]
    return about.columns(present) | {"path": paths}


def with_image_files(
    table: dict[Any, Any], options: Mapping[str, Any], folder: Path
) -> dict[Any, Any]:
    """A table's paths start from the working folder, and may be images themselves."""
    if options.get("features") is not None:
        return table
    roles = b",".join(values_of(options.get("column") or [])).decode().split(",")
    chosen = dict(role.partition("=")[::2] for role in roles).get("path", "path")
    upright = not options.get("ignore_exif")
    for title, images in table.items():
        if str(title).strip().lower() == chosen.strip().lower():
            table[title] = [
                as_file(image, f"path[{row}]", folder, upright) for row, image in enumerate(images)
            ]
    return table


def stage_logits(data: Any, about: Descriptions, classes: Any, folder: Path) -> Any:
    """Gives the path of LOGITS.csv."""
    if is_path(data) or is_table(data):
        about.refuse()
        if classes is not None:
            raise UsageError("classes goes with an array; a table's columns name its own")
        return data if is_path(data) else write_table(folder / "logits.csv", columns_of(data))
    logits = as_numbers(data, "logits", "samples, views, classes")
    present = views_present(logits, "logits")
    count = logits.shape[2]
    names = names_of(range(count) if classes is None else classes, "classes", count, "logit")
    if len(set(names)) < count:
        raise Error("the classes need names that differ")
    about.labels = label_names(one_for_each(about.labels, "labels", len(logits)), names)
    rows = logits.swapaxes(0, 1)[present.T]
    numbers = {f"logit:{name}": rows[:, k] for k, name in enumerate(names)}
    return write_table(folder / "logits.csv", about.columns(present) | numbers)


def label_names(labels: NDArray[Any], classes: list[str]) -> list[str]:
    """The labels are among the classes or else, all of them, positions among those."""
    names = names_of(labels, "labels", len(labels))
    if not (strangers := set(names) - set(classes)):
        return names
    by_position = {str(k): name for k, name in enumerate(classes)}
    if labels.dtype.kind == "b":
        return label_names(labels.astype(int), classes)
    if labels.dtype.kind in "iuf" and set(names) <= by_position.keys():
        return [by_position[name] for name in names]
    raise Error(f"the label {min(strangers)} has no logit: `classes` names the class of each")

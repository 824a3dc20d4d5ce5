"""The program's commands. Each gives what the command prints with --json, or writes."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from .command_line import (
    KEYWORDS,
    PathLike,
    check_keywords,
    execute,
    in_turn,
    is_path,
    scratch_folder,
    with_options_of,
    words_of,
)
from .data import Descriptions, is_table, stage_data, stage_logits
from .errors import UsageError
from .pictures import as_picture, listed
from .results import Results, text_of
from .tables import Table, read_table
from .watching import warn


@with_options_of("run")
def run(
    data: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    split: Any = None,
    views: Any = None,
    **options: Any,
) -> Results:
    """Trains, selects and evaluates in one go. Only with `out` is anything kept on disk.

    data: a manifest or a folder; a manifest's columns, as a DataFrame or a dict; features
        [samples, views, features], with NaN for a missing view; or images [samples, views], with
        None for one. The default view comes first.
    labels, groups, split: for the last two kinds of data, one for each sample.
    views: likewise, a name for each view.
    """
    with scratch_folder() as scratch:
        path = stage_data(data, Descriptions(labels, groups, split, views), options, scratch)
        return results_of("run", [path], options, scratch)


@with_options_of("score")
def score(
    logits: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    split: Any = None,
    views: Any = None,
    classes: Any = None,
    **options: Any,
) -> Results:
    """Chooses views and tests that choice, on another model's logits.

    logits: a logit table, as a path, a DataFrame or a dict of columns; or an array
        [samples, views, classes], with NaN for a missing view.
    labels, groups, split, views: for an array, as in `run`.
    classes: the class of each logit. Without it, the labels are 0, 1, ...
    """
    with scratch_folder() as scratch:
        path = stage_logits(logits, Descriptions(labels, groups, split, views), classes, scratch)
        return results_of("score", [path], options, scratch)


@with_options_of("train")
def train(data: Any, labels: Any = None, **options: Any) -> dict[str, Any]:
    """Splits the data and trains the head, into the folder `out`. The data is as in `run`."""
    return printed_by("train", [], data, labels, options)


@with_options_of("select")
def select(model: PathLike, data: Any, labels: Any = None, **options: Any) -> dict[str, Any]:
    """Chooses the views and the threshold of a trained model. The data is as in `run`."""
    return printed_by("select", [model], data, labels, options)


@with_options_of("evaluate")
def evaluate(model: PathLike, data: Any, labels: Any = None, **options: Any) -> Results:
    """Tests a model on the samples that it has not seen. The data is as in `run`."""
    with scratch_folder() as scratch:
        path = stage_data(data, take_descriptions(labels, options, model), options, scratch)
        return results_of("evaluate", [model, path], options, scratch)


@with_options_of("audit")
def audit(data: Any, labels: Any = None, **options: Any) -> dict[str, Any]:
    """Measures each difference between the paper and its notebooks. The data is as in `run`."""
    return printed_by("audit", [], data, labels, options)


@with_options_of("predict", without=["data"])
def predict(model: PathLike, data: Any, **options: Any) -> Table:
    """Answers every sample, and gives the table's columns. The data is as in `run`, less labels."""
    with scratch_folder() as scratch:
        about = Descriptions(views=options.pop("views", None), needs_labels=False, model=model)
        options["data"] = stage_data(data, about, options, scratch)
        out = options["out"] = options.get("out") or scratch / "answers.csv"
        execute("predict", [model], options, scratch)
        return read_table(text_of(Path(os.fsdecode(out))).replace(f"{scratch}/", ""))


@with_options_of("embed", without=["model"])
def embed(images: Any, **options: Any) -> NDArray[np.float32]:
    """The backbone's features, as float32 [images, features].

    images: one image or any number, each a path, a PIL image or an array; or else a manifest or a
        folder, which gives a row for each row of its manifest. Only files are cached.
    """
    check_keywords("embed", options, without=["model"])
    if is_data_set(images):
        with scratch_folder() as scratch:
            path = stage_data(images, Descriptions(), options, scratch)
            words = words_of("embed", [path], options)
            return in_turn(lambda: _core.embed_data(_core.parse(words)), scratch)
    for keyword in ("out", "pattern", "column", "default_view"):
        if options.get(keyword) is not None:
            raise UsageError(f"{keyword} goes with a manifest or a folder, and not with images")
    words = words_of("embed", ["images"], options)
    upright = not options.get("ignore_exif")
    pictures = [as_picture(one, f"images[{i}]", upright) for i, one in enumerate(listed(images))]
    return in_turn(lambda: _core.embed_pictures(_core.parse(words), pictures))


def is_data_set(value: Any) -> bool:
    if not is_path(value):
        return is_table(value)
    return os.path.isdir(value) or os.fsdecode(value).lower().endswith((".csv", ".tsv", ".txt"))


def take_descriptions(
    labels: Any, options: dict[str, Any], model: PathLike | None = None
) -> Descriptions:
    groups, split, views = (options.pop(key, None) for key in ("groups", "split", "views"))
    return Descriptions(labels, groups, split, views, model=model)


def printed_by(
    command: str, models: list[PathLike], data: Any, labels: Any, options: dict[str, Any]
) -> dict[str, Any]:
    with scratch_folder() as scratch:
        path = stage_data(data, take_descriptions(labels, options, *models), options, scratch)
        return dict(json.loads(execute(command, [*models, path], options, scratch)))


def results_of(
    command: str, arguments: list[Any], options: dict[str, Any], scratch: Path
) -> Results:
    """The report and its tables come from the output folder, so there always is one."""
    if not options.get("out"):
        options["out"] = scratch / "results"
        if "no_logits" in KEYWORDS[command]:
            options["no_logits"] = True  # they are large, and nobody would read them
    execute(command, arguments, options, scratch)
    results = Results(Path(os.fsdecode(options["out"])))
    if (selective := results.get("selective")) and not selective["certified"]:
        warn("max_error is not certified, so samples are deferred: see results['selective']")
    return results

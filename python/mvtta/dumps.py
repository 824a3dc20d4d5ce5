"""Every layer of a network as arrays, and their comparison with a framework's."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import as_numbers
from .command_line import (
    PathLike,
    check_keywords,
    execute,
    is_path,
    scratch_folder,
    with_options_of,
)
from .errors import Error
from .pictures import as_file, listed
from .results import Results

SET_BY_LAYERS = ["out", "force", "layers"]


class Dump(dict[str, NDArray[np.float32]]):
    """Arrays by name, in the order in which they are computed, and in PyTorch's layout."""

    origin: dict[str, Any]
    """What dump.json would say: the backbone, the back end, the precision and the weights' hash."""

    def __repr__(self) -> str:
        return f"<mvtta.Dump of {len(self)} arrays, from {self.origin['backbone']}>"


@with_options_of("inspect", without=SET_BY_LAYERS)
def layers(images: Any, **options: Any) -> Dump:
    """The "input", each module's result under torchvision's name, "features" and any "logits".

    images: one image or any number, each a path, a PIL image or an array.
    """
    check_keywords("inspect", options, without=SET_BY_LAYERS)
    upright = not options.get("ignore_exif")
    with scratch_folder() as scratch:
        paths = [
            as_file(image, f"images[{i}]", scratch, upright)
            for i, image in enumerate(listed(images))
        ]
        out = scratch / "dump"
        execute("inspect", paths, options | {"out": out, "layers": True}, scratch)
        origin = json.loads((out / "dump.json").read_text())
        files = {name: out / f"{name}.npy" for name in origin["order"]}
        dump = Dump({name: np.load(file) for name, file in files.items() if file.exists()})
        dump.origin = origin
        return dump


@with_options_of("compare")
def compare(
    first: PathLike | Mapping[str, Any], second: PathLike | Mapping[str, Any], **options: Any
) -> dict[str, Any]:
    """Compares two dumps, layer by layer, or two results. Each may also be a folder.

    A dump is a dict of arrays or tensors, as from `layers` or `torch_dump.run`. Errors are relative
    to the second. "first_divergence" names a layer or is None, and "layers" has a row for each.
    """
    with scratch_folder() as scratch:
        folders = [as_folder(first, scratch / "first"), as_folder(second, scratch / "second")]
        return dict(json.loads(execute("compare", folders, options, scratch)))


def as_folder(value: Any, folder: Path) -> Any:
    if is_path(value):
        return value
    folder.mkdir()
    if isinstance(value, Results):
        value._write_for_comparing(folder)
    elif isinstance(value, Mapping):
        write_dump(value, folder)
    else:
        raise TypeError(f"a dump is a dict of arrays, or a folder, not {type(value).__name__}")
    return folder


def write_dump(arrays: Mapping[str, Any], folder: Path) -> None:
    for name, array in arrays.items():
        if "/" in name or name.startswith("."):
            raise Error(f"{name!r} cannot be the name of a layer: part its words with dots")
        np.save(folder / f"{name}.npy", as_numbers(array, name, "..., images", np.float32))
    # float16 and bfloat16, which round more.
    fast = any(str(getattr(array, "dtype", "")).endswith("float16") for array in arrays.values())
    origin = {"precision": "fast" if fast else "strict", "order": [*arrays]}
    (folder / "dump.json").write_text(json.dumps(getattr(arrays, "origin", origin)))

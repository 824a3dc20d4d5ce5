"""Takes a path, a PIL image or an array, and gives the pixels that a file of it would hold."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import as_array, require_finite
from .command_line import as_word, is_path
from .errors import Error

Pixels = NDArray[np.uint8] | NDArray[np.uint16]  # [height, width, 1 or 3]

CHANNEL_COUNTS = (1, 3, 4)  # grey, RGB and RGBA
EXIF_ORIENTATION = 0x0112
ROUNDING_SLACK = 0.5 / 255  # a value this near to 0 or 1 still rounds to a byte


def is_pil_image(value: Any) -> bool:
    module = sys.modules.get("PIL.Image")  # a user who has such an image has imported it
    return module is not None and isinstance(value, module.Image)


def as_picture(image: Any, name: str, upright: bool = True) -> bytes | Pixels:
    """A path as bytes, or else pixels."""
    if not is_path(image):
        return as_pixels(image, name, upright)
    if not (path := as_word(image)):
        raise Error(f"{name} is an empty path")
    return path


def as_pixels(image: Any, name: str, upright: bool) -> Pixels:
    array = pil_values(image, name, upright) if is_pil_image(image) else as_array(image, name)
    if array.dtype.kind not in "biuf":
        kind = f"an array of {array.dtype}" if array.ndim > 0 else type(image).__name__
        raise Error(f"{name} must be a path, a PIL image or an array of numbers, not {kind}")
    levels = as_levels(channels_last(array, name), name)
    if levels.flags.c_contiguous and levels.flags.aligned:
        return levels
    pixels = np.empty_like(levels, order="C")
    for channel in range(levels.shape[2]):  # far quicker than a copy that goes pixel by pixel
        pixels[:, :, channel] = levels[:, :, channel]
    return pixels


def pil_values(image: Any, name: str, upright: bool) -> NDArray[Any]:
    """As the program would decode the image's file. Pillow reads that only now."""
    try:
        if upright and image.getexif().get(EXIF_ORIENTATION, 1) != 1:
            from PIL import ImageOps

            image = ImageOps.exif_transpose(image)
        if image.mode == "P":
            image = image.convert("RGBA")  # Pillow warns if it is to drop a palette's alpha
        if image.mode not in ("RGB", "L", "F") and not image.mode.startswith("I"):
            image = image.convert("RGB")
        array = np.asarray(image)
    except (OSError, ValueError) as error:
        raise Error(f"{getattr(image, 'filename', '') or name}: {error}") from error
    deep = image.mode == "I" and array.size and array.min() >= 0 and array.max() < 2**16
    array = array.astype(np.uint16) if deep else array
    return np.atleast_3d(array)


def channels_last(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Drops any alpha, and takes PyTorch's [channels, height, width] too."""
    if array.size > 0:
        if array.ndim == 2:
            return array[:, :, None]
        if array.ndim == 3 and array.shape[2] in CHANNEL_COUNTS:
            return array[:, :, :3]
        if array.ndim == 3 and array.shape[0] in CHANNEL_COUNTS:
            return np.moveaxis(array[:3], 0, 2)
    raise Error(
        f"{name} has the shape {list(array.shape)}, but an image is [height, width], or has 1, 3 "
        "or 4 channels after or before those"
    )


def as_levels(array: NDArray[Any], name: str) -> Pixels:
    """8 or 16 bits a value. Where the scale would be a guess, the array is refused."""
    if array.dtype.kind == "u" and array.dtype.itemsize <= 2:
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    low, high = float(array.min()), float(array.max())
    if not np.isfinite(high - low):
        require_finite(array, name)
    if array.dtype.kind in "bf" and low > -ROUNDING_SLACK and high < 1 + ROUNDING_SLACK:
        scaled = np.multiply(array, 255, dtype=np.float32)
        return np.asarray(np.rint(scaled, out=scaled), np.uint8)
    if low >= 0 and high <= 255 and np.array_equal(levels := array.astype(np.uint8), array):
        return levels
    raise Error(
        f"{name} has {array.dtype} values from {low:g} to {high:g}, whose scale is unclear. Give "
        "whole numbers up to 255, floats from 0 to 1, or uint16. mvtta normalises them itself"
    )


def listed(images: Any) -> list[Any]:
    """One image, or any number of them, as a list."""
    if is_path(images) or is_pil_image(images) or not isinstance(images, Iterable):
        return [images]
    shape = list(getattr(images, "shape", []))
    if len(shape) == 3 and shape[0] not in CHANNEL_COUNTS and shape[2] not in CHANNEL_COUNTS:
        return list(images)  # grey ones
    if len(shape) in (2, 3):
        return [images]
    if not (all_images := list(images)):
        raise Error("there are no images")
    return all_images


def as_file(image: Any, name: str, folder: Path, upright: bool) -> str:
    """The image's absolute path. One that is in memory is first written, without loss."""
    picture = as_picture(image, name, upright)
    if isinstance(picture, bytes):
        return os.path.join(os.getcwd(), os.fsdecode(picture))
    height, width, channels = picture.shape
    header = f"P{5 if channels == 1 else 6} {width} {height} {np.iinfo(picture.dtype).max}\n"
    path = folder / f"{name}.pnm"
    path.write_bytes(header.encode() + picture.astype(picture.dtype.newbyteorder(">")).tobytes())
    return str(path)

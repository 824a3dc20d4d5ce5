"""Takes what users hold, from NumPy, PyTorch, pandas or plain lists, and checks it."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import Error


def as_array(value: Any, name: str) -> NDArray[Any]:
    """A NumPy array of any type and stride. What is masked becomes NaN."""
    torch = sys.modules.get("torch")  # a user who has a tensor has imported it
    if torch and isinstance(value, torch.Tensor):
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    elif torch and torch.is_tensor(first_item(value)):
        value = [as_array(item, name) for item in value]
    elif isinstance(value, np.ma.MaskedArray) and value.mask.any():
        value = np.where(value.mask, np.nan, value.data)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise Error(f"{name} is not an array: {error}") from None
    if isinstance(value, (list, tuple)) and array.dtype.kind in "SU":
        # NumPy has spelled out whatever stands among text, so that NaN would be the name "nan".
        items = np.array(value, dtype=object)
        if not all(isinstance(item, (str, bytes)) for item in items.flat):
            return items
    return array


def first_item(value: Any) -> Any:
    """Of lists within lists."""
    while isinstance(value, (list, tuple)) and value:
        value = value[0]
    return value


def as_numbers(value: Any, name: str, axes: str, dtype: Any = np.float64) -> NDArray[Any]:
    """Row-major floats. `axes` is such as "samples, views", and a first "..." stands for any."""
    array = as_array(value, name)
    if array.dtype.kind not in "biuf":
        raise Error(f"{name} must hold real numbers, not {array.dtype}")
    count = len(axes.split(","))
    fits = array.ndim >= count - 1 if axes.startswith("...") else array.ndim == count
    if not fits or array.size == 0:
        raise Error(f"{name} has the shape {list(array.shape)}, but must be [{axes}], none empty")
    with np.errstate(over="ignore"):  # the infinity is then refused, with its place
        return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def require_finite(array: NDArray[Any], name: str, but_for: Any = False, remedy: str = "") -> None:
    """Names the first value that is not finite, unless `but_for` is true there."""
    sound = np.isfinite(array)
    sound |= but_for
    if not sound.all():
        place = [int(i) for i in np.unravel_index(sound.argmin(), sound.shape)]
        what = "NaN" if np.isnan(array[tuple(place)]) else f"infinite, as a {array.dtype}"
        raise Error(f"{name}{place} is {what}{remedy}")


def views_present(array: NDArray[Any], name: str) -> NDArray[np.bool_]:
    """[samples, views], of an array [samples, views, numbers] whose missing views are NaN."""
    missing = np.isnan(array).all(axis=2)
    require_finite(array, name, missing[:, :, None], ". Only a view that is all NaN is missing")
    return np.asarray(~missing)


def image_numbers(present: NDArray[np.bool_]) -> NDArray[np.int64]:
    """[samples, views]: the row of each view in `array[present]`, or -1 where it is missing."""
    return np.where(present, present.cumsum().reshape(present.shape) - 1, -1).astype(np.int64)


def one_for_each(value: Any, name: str, count: int, of: str = "sample") -> NDArray[Any]:
    if value is None:
        raise Error(f"{name} must be given: one for each {of}")
    array = as_array(value, name)
    if array.shape not in [(count,), (count, 1)]:
        shape = list(array.shape)
        raise Error(f"{name} has the shape {shape}, but must be [{count}]: one for each {of}")
    return array.reshape(count)


def as_plain(value: Any) -> Any:
    """Python's own number or text in the place of NumPy's or PyTorch's, which print otherwise."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def as_name(value: Any) -> str:
    """A label, or the like, as a table would hold it. What is missing is empty."""
    value = as_plain(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float):
        return "" if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def names_of(value: Any, name: str, count: int, of: str = "sample") -> list[str]:
    names = [as_name(item) for item in one_for_each(value, name, count, of).tolist()]
    if "" in names:
        raise Error(f"{name}[{names.index('')}] is NaN, None or empty")
    return names

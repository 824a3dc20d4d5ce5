"""Tables as dicts of columns, which is what `pandas.DataFrame` takes."""

import itertools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from .arrays import as_array, as_name, as_numbers
from .errors import Error

Table = dict[str, list[Any]]

# The columns of names, which stay text even if they look like numbers. These are their titles.
NAMES = r"(.*[ _])?(sample|group|label|prediction|class|answer)|best view|views(_used|, in order)"


# Tables of counts, whose other titles are the user's classes or views, such as "first class".
NAMES_AMONG_COUNTS = {"confusion": "true class", "stage1": "class|best view"}


def read_table(text: str, name: str = "") -> Table:
    names = NAMES_AMONG_COUNTS.get(name.partition("-")[0], NAMES)
    titles, columns = _core.read_table(text)
    table: Table = {}
    for title, cells in zip(titles, columns, strict=True):
        # A title that comes again gets a number, as from pandas.read_csv.
        keys = itertools.chain([title], (f"{title}.{n}" for n in itertools.count(1)))
        key = next(key for key in keys if key not in table)
        table[key] = cells if re.fullmatch(names, key) else typed(cells)
    return table


def typed(cells: list[str]) -> list[Any]:
    """Numbers if they all are, with None for an empty cell."""
    for kind in (int, float):
        try:
            return [kind(cell) if cell else None for cell in cells]
        except ValueError:
            continue
    return cells


def write_table(path: Path, table: Mapping[Any, Any]) -> Path:
    columns = [as_column(values, str(title)) for title, values in table.items()]
    lengths = {str(title): len(column) for title, column in zip(table, columns, strict=True)}
    if len(set(lengths.values())) != 1:
        raise Error(f"a table needs columns of one length, but these have {lengths}")
    _core.write_table(os.fsencode(path), [*map(str, table)], columns, len(columns[0]))
    return path


def as_column(values: Any, title: str) -> Any:
    """Doubles, which are written with every digit, or else text."""
    if not isinstance(values, list):
        array = as_array(values, title)
        # Whole floats may be names, such as those of patients, and 1e+06 would be another name.
        if array.ndim != 1 or (array.dtype.kind == "f" and (array > np.floor(array)).any()):
            return as_numbers(array, title, "rows")
        values = array.tolist()
    return [as_name(value) for value in values]

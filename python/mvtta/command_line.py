"""Turns a call into the words of a command, which the program's own parser then reads."""

import difflib
import os
import reprlib
import tempfile
import textwrap
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from . import _core
from .arrays import as_plain
from .errors import Error, UsageError
from .watching import POLL_SECONDS, watched

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])
PathLike = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# For each command and keyword: its help, and whether it is a flag. Results are always JSON here.
KEYWORDS = {
    command: {
        name[2:].replace("-", "_"): (text, is_flag)
        for name, text, is_flag in options
        if name.startswith("--") and name not in ("--json", "--stream", "--explain")
    }
    for command, options in _core.option_table().items()
}

# The parser keeps its options, and the cache its jobs, in one place for the whole process.
one_command = threading.Lock()


def unlock_after_fork() -> None:
    global one_command
    one_command = threading.Lock()


os.register_at_fork(after_in_child=unlock_after_fork)


def is_path(value: Any) -> bool:
    return isinstance(value, (str, bytes, os.PathLike))


def as_word(value: Any) -> bytes:
    """A path, a name or a number, as it would be typed."""
    value = as_plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    word = os.fsencode(value if is_path(value) else str(value))
    if b"\0" in word:
        raise UsageError(f"{reprlib.repr(value)} holds a null character, so it is no path or name")
    return word


def values_of(value: Any) -> list[bytes]:
    """A list is an option that is given several times, and a dict one of NAME=VALUE."""
    if isinstance(value, Mapping):
        pairs = ((key, "" if item is None else item) for key, item in value.items())
        return [as_word(key) + b"=" + as_word(item) for key, item in pairs]
    several = isinstance(value, Iterable) and not is_path(value) and getattr(value, "ndim", 1) > 0
    return [as_word(item) for item in (value if several else [value])]


def check_keywords(command: str, options: Iterable[str], without: Collection[str] = ()) -> None:
    known = [keyword for keyword in KEYWORDS[command] if keyword not in without]
    for keyword in options:
        if keyword not in known:
            near = difflib.get_close_matches(keyword, known, 1)
            hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(known)}"
            raise TypeError(f"there is no option {keyword!r} here: {hint}")


def words_of(command: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> list[bytes]:
    """An option that is None is not given."""
    check_keywords(command, options)
    words = [command.encode(), b"--json"]
    for keyword, value in options.items():
        name = b"--" + keyword.replace("_", "-").encode()
        _, is_flag = KEYWORDS[command][keyword]
        if value is None:
            continue
        if is_flag != isinstance(value, (bool, np.bool_)):
            wanted = "True or False" if is_flag else "a value"
            raise TypeError(f"{keyword} takes {wanted}, not {value!r}")
        if is_flag:
            words += [name] if value else []
        else:
            words += [word for item in values_of(value) for word in (name, item)]
    return [*words, b"--", *map(as_word, arguments)]


def in_turn(work: Callable[[], Result], scratch: Path | None = None) -> Result:
    """Does work that parses, once no other thread's command runs."""

    def locked() -> Result:
        lock = one_command
        while not lock.acquire(timeout=POLL_SECONDS):
            _core.stop_if_interrupted()
        try:
            return work()
        finally:
            lock.release()

    return watched(locked, f"{scratch}/" if scratch else "")


def execute(
    command: str, arguments: Sequence[Any], options: Mapping[str, Any], scratch: Path
) -> str:
    """Runs a command as the program would, and gives the JSON that it prints."""
    words = words_of(command, arguments, options)
    printed = in_turn(lambda: _core.execute(words, as_word(f"{scratch}/")), scratch)
    return printed.replace(f"{scratch}/", "")


def parse(command: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> _core.JobOptions:
    words = words_of(command, arguments, options)
    return in_turn(lambda: _core.parse(words))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Holds arrays as the files that a command reads. An error names them without the folder."""
    with tempfile.TemporaryDirectory(prefix="mvtta-") as folder:
        try:
            yield Path(folder)
        except Error as error:
            error.args = (str(error).replace(f"{folder}/", ""),)
            raise


def with_options_of(command: str, without: Collection[str] = ()) -> Callable[[Function], Function]:
    """Adds the command's options to a docstring."""

    def add(function: Function) -> Function:
        first, _, rest = (function.__doc__ or "").partition("\n")
        lines = [first, textwrap.dedent(rest).rstrip(), "", f"Options, as of `mvtta {command}`:"]
        for keyword, (text, _) in KEYWORDS[command].items():
            if keyword not in without:
                lines.append(f"    {keyword}: {text}")
        function.__doc__ = "\n".join(lines)
        return function

    return add

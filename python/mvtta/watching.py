"""Runs long work on a thread of its own, so that the caller shows progress and hears Ctrl-C."""

import inspect
import os
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from . import _core
from .errors import MvttaWarning

Result = TypeVar("Result")

POLL_SECONDS = 0.1  # between looks for messages; Ctrl-C ends the wait at once


def watched(work: Callable[[], Result], scratch: str = "") -> Result:
    """Gives the work's result. `scratch` is a temporary folder, of which the user need not hear."""
    watcher = _core.Watcher(can_redraw())
    outcome: Future[Result] = Future()

    def on_own_thread() -> None:
        watcher.watch_this_thread()
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=on_own_thread, name="mvtta").start()
    try:
        while not wait([outcome], POLL_SECONDS).done:
            pass_on_messages(watcher, scratch)
    except BaseException:
        # The work stops at its next step, and tidies up. A second Ctrl-C does not wait for that.
        watcher.interrupt()
        wait([outcome])
        raise
    pass_on_messages(watcher, scratch)
    return outcome.result()


def can_redraw() -> bool:
    """Whether standard error is a terminal or a notebook, in which a bar can overwrite itself."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def pass_on_messages(watcher: _core.Watcher, scratch: str) -> None:
    for text, is_warning in watcher.take_messages():
        if is_warning:
            warn(text.replace(scratch, ""))
        elif sys.stderr is not None and not (scratch and scratch in text):
            print(text, end="", file=sys.stderr, flush=True)


def warn(text: str) -> None:
    """The warning points at the line that called the package."""
    frame, level = inspect.currentframe(), 1
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, MvttaWarning, stacklevel=level)

"""A trained model, asked step by step."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _core
from .arrays import as_array, as_name, as_numbers, require_finite
from .command_line import PathLike, check_keywords, is_path, parse, with_options_of
from .pictures import as_picture
from .watching import watched

# The options of `predict` that concern a whole data set.
FOR_DATA_SETS = ["data", "out", "force", "features", "pattern", "column", "default_view", "batch"]
FOR_DATA_SETS += ["cache", "no_cache", "cache_limit"]


@dataclass(frozen=True)
class Answer:
    """What `mvtta predict --json --explain` prints."""

    label: str
    """Provisional while there is a next view."""
    probability: float
    next_view: str | None
    """The view to take next, or None once the answer is final."""
    decision: str | None
    """Is "answer", "defer" or "unknown", or None while there is a next view."""
    novelty: float | None
    """Higher is stranger. None if the model cannot tell."""
    views_used: list[str]
    views_ignored: list[str]
    """Those that were given, but that the policy did not ask for."""
    probabilities: dict[str, float] = field(repr=False)
    """Of each class, in the order of `Classifier.classes`."""
    explanation: str = field(repr=False)
    """Each step, with its numbers."""


class Classifier:
    """Give it the default view, and get the answer or the next view to take.

    It holds one sample at a time, so give each thread a Classifier of its own.
    """

    @with_options_of("predict", without=FOR_DATA_SETS)
    def __init__(self, model: PathLike, **options: Any) -> None:
        """Opens the folder that `run` or `select` wrote."""
        check_keywords("predict", options, without=FOR_DATA_SETS)
        parsed = parse("predict", [model], options)
        self._predictor = watched(lambda: _core.Predictor(parsed))
        self._classes = self._predictor.classes()

    @property
    def classes(self) -> list[str]:
        """The names of the classes."""
        return self._predictor.classes()

    @property
    def views(self) -> list[str]:
        """The names of the views, with the default view first."""
        return self._predictor.views()

    def give(self, view: str, image: Any) -> Answer:
        """The default view starts a new sample, and any other adds to the present one.

        The image is a path, a PIL image or an array, such as uint8 [height, width, 3]. A model that
        was trained on features takes that view's, as an array or a .npy file.
        """
        view = as_name(view)
        try:
            if is_path(image) or not self._predictor.takes_features():
                picture = as_picture(image, "image", self._predictor.upright())
                return self._answer(self._predictor.give_picture(view, picture))
            row = np.atleast_1d(as_array(image, "features").squeeze())
            row = as_numbers(row, "features", "features", np.float32)
            require_finite(row, "features")
            return self._answer(self._predictor.give_features(view, row))
        except Exception:
            if view == self.views[0]:  # or the next views would join the sample before
                self._predictor.forget()
            raise

    def skip(self, view: str) -> Answer:
        """Says that a view of the present sample cannot be taken."""
        return self._answer(self._predictor.give_picture(as_name(view), b""))

    def _answer(self, found: _core.Answer) -> Answer:
        values = {name: getattr(found, name) for name in Answer.__dataclass_fields__}
        values["probabilities"] = dict(zip(self._classes, values["probabilities"], strict=True))
        return Answer(**values)

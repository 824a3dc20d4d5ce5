"""The method as a scikit-learn estimator, on features. This module needs scikit-learn 1.6."""

import numbers
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _core
from .arrays import as_array, as_numbers, image_numbers, names_of, one_for_each, views_present
from .command_line import parse, scratch_folder
from .errors import Error
from .tables import Table
from .watching import warn, watched

__all__ = ["MultiViewClassifier"]


class MultiViewClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies from the default view, and reads a sample's other views only when unsure.

    X is [samples, views, features], with the default view first and NaN for a view that is missing.
    An X of two axes is one view. `fit` keeps a quarter of the groups to choose when to take a view.

    The parameters are the options of `mvtta run`, and None leaves one at its default. But the
    recipe is "adaptive" unless you ask for "paper", `random_state` is the seed, and `view_cost` has
    a cost for each view, or is a dict by their numbers.

    Once fitted, it has `classes_`, `n_views_` and `n_features_in_`, which counts those of one view.
    """

    # With metadata routing on, cross_validate and GridSearchCV hand `groups` to `fit` unasked.
    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        recipe: str = "adaptive",
        *,
        metric: str | None = None,
        tau: float | None = None,
        budget: float | None = None,
        target_accuracy: float | None = None,
        view_cost: Any = None,
        max_error: float | None = None,
        confidence: float | None = None,
        unknown_rate: float | None = None,
        epochs: int | None = None,
        without: Any = None,
        random_state: Any = 0,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        self.recipe = recipe
        self.metric = metric
        self.tau = tau
        self.budget = budget
        self.target_accuracy = target_accuracy
        self.view_cost = view_cost
        self.max_error = max_error
        self.confidence = confidence
        self.unknown_rate = unknown_rate
        self.epochs = epochs
        self.without = without
        self.random_state = random_state
        self.device = device
        self.threads = threads

    def fit(self, X: Any, y: Any, groups: Any = None) -> "MultiViewClassifier":
        """`groups` names each sample's patient or object, which then stays on one side."""
        features, present = self._checked(X, reset=True)
        if y is None:
            raise Error("fit requires y to be passed, but the target y is None")
        y = column_or_1d(as_array(y, "y"), warn=True)
        if y.dtype == object:
            names_of(y, "y", len(features))  # which refuses a missing one
        check_classification_targets(y)
        classes, labels = np.unique(one_for_each(y, "y", len(features)), return_inverse=True)
        if len(classes) < 2:
            raise Error(f"y has only one class, {classes[0]}")
        group_of = group_numbers(groups, len(features))
        if groups is None and self.max_error is not None:
            warn(
                "fit got no groups, so max_error holds only if the samples are independent. "
                "cross_validate passes them on with params={'groups': groups}"
            )

        if not (kept := present[:, 0]).any():
            raise Error("no sample has the default view, which comes first")
        if not kept.all():
            warn(f"left out samples that lack the default view ({np.sum(~kept)})")
            present = present & kept[:, None]
        # A model has two views at least, so one view gets a second that is always missing.
        grid = np.pad(present[kept], [(0, 0), (0, int(self.n_views_ == 1))])
        samples = _core.SampleSet(image_numbers(grid), labels[kept], group_of[kept], len(classes))
        self.model_ = FittedModel.fit(features[present], samples, self._options())
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each sample, even one that `answers` calls unknown or defers."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """[samples, classes], from the views that the policy took."""
        return np.array([answer.probabilities for answer in self._answer_each(X)])

    def answers(self, X: Any) -> Table:
        """The columns "label", "probability", "decision", "novelty" and "views_used"."""
        answers = self._answer_each(X)
        return {
            "label": self.classes_[[int(answer.label) for answer in answers]].tolist(),
            "probability": [answer.probability for answer in answers],
            "decision": [answer.decision for answer in answers],
            "novelty": [answer.novelty for answer in answers],
            "views_used": [[int(view) for view in answer.views_used] for answer in answers],
        }

    def mean_views(self, X: Any, y: Any = None) -> float:
        """How many views a sample takes. `MultiViewClassifier.mean_views` serves as a scorer."""
        return float(np.mean([len(answer.views_used) for answer in self._answer_each(X)]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _answer_each(self, X: Any) -> list[_core.Answer]:
        check_is_fitted(self, "model_")
        features, _ = self._checked(X, reset=False)
        return watched(lambda: self.model_.predictor.answer_each(features))

    def _checked(self, X: Any, reset: bool) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The features [samples, views, features], and which views are present."""
        if hasattr(X, "requires_grad") or np.ma.isMaskedArray(X):
            X = as_array(X, "X")
        array = check_array(X, allow_nd=True, ensure_all_finite=False, estimator=self)
        one_view = array.ndim == 2
        features = array[:, None] if one_view else array
        features = as_numbers(features, "X", "samples, views, features", np.float32)
        validate_data(self, X if one_view else features[:, 0], reset=reset, skip_check_array=True)
        if reset:
            self.n_views_: int = features.shape[1]
        if features.shape[1] != self.n_views_:
            raise Error(
                f"X has {features.shape[1]} view(s), but the model was fitted on {self.n_views_}: "
                "fill a view that is missing with NaN"
            )
        return features, views_present(features, "X")

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = self.get_params()
        seed = options.pop("random_state")
        drawn = not isinstance(seed, numbers.Integral)
        options["seed"] = check_random_state(seed).randint(2**31) if drawn else seed
        options["metrics"] = self.metric or "entropy"  # the others would only be reported
        if self.view_cost is not None and not isinstance(self.view_cost, Mapping):
            costs = one_for_each(self.view_cost, "view_cost", self.n_views_, "view")
            options["view_cost"] = dict(enumerate(costs))
        return {keyword: value for keyword, value in options.items() if value is not None}


def group_numbers(groups: Any, count: int) -> NDArray[np.int64]:
    """Without groups, each sample is its own. Names are read as in a manifest: P3 is p3."""
    if groups is None:
        return np.arange(count)
    return np.array(_core.number_groups(names_of(groups, "groups", count)))


class FittedModel:
    """The files of a model's folder, which are what is pickled, and a predictor of them."""

    def __init__(self, files: dict[str, bytes], options: dict[str, Any]) -> None:
        self.files, self.options = files, options
        with scratch_folder() as folder:
            for name, content in files.items():
                (folder / Path(name).name).write_bytes(content)
            parsed = parse("predict", [folder], options)
            self.predictor = watched(lambda: _core.Predictor(parsed))

    @classmethod
    def fit(
        cls, rows: NDArray[np.float32], samples: _core.SampleSet, options: dict[str, Any]
    ) -> "FittedModel":
        with scratch_folder() as folder:
            paths = {"features": folder / "X.npy", "out": folder / "model"}
            parsed = parse("run", ["X"], options | paths)
            np.save(paths["features"], rows)
            watched(lambda: _core.fit(parsed, samples))
            files = {file.name: file.read_bytes() for file in paths["out"].glob("[!.]*")}
        return cls(files, {key: options.get(key) for key in ("device", "threads")})

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedModel, (self.files, self.options)

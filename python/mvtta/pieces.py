"""The steps of the paper's method, on arrays. REFERENCE.md has their formulas.

Classes and views are numbers from 0, and view 0 is the default view. A missing view is NaN.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from .arrays import as_numbers, image_numbers, one_for_each, require_finite, views_present
from .errors import Error
from .tables import Table
from .watching import watched

Doubles = NDArray[np.float64]
Numbers = NDArray[np.int64]

MOST_CLASSES = 1_000_000

# What a metric may need besides the logits, and its last axes.
NEEDED_AXES = {
    "last_input": "features",
    "dropout_passes": "passes, classes",
    "nudged_logits": "classes",
}


def metrics(
    logits: Any, *, last_input: Any = None, dropout_passes: Any = None, nudged_logits: Any = None
) -> dict[str, Doubles]:
    """Each uncertainty metric of logits [..., classes], as an array [...]. Higher is less sure.

    There are always "entropy", "nll" and "brier". The others each need one more array:

    last_input: for "gradnorm", the input of the last layer, [..., features].
    dropout_passes: for "mcd", the logits of passes with dropout on, [..., passes, classes].
    nudged_logits: for "odin", the logits after its step on the image, [..., classes].

    In [samples, views, classes], a view that is all NaN is missing, and its metrics are NaN.
    """
    z = as_numbers(logits, "logits", "..., classes")
    present = views_present(z, "logits") if z.ndim == 3 else np.ones(z.shape[:-1], bool)
    require_finite(z, "logits", ~present[..., None])
    if z.shape[-1] < 2:
        raise Error(f"logits has the shape {list(z.shape)}, but needs two classes or more")
    given = zip(NEEDED_AXES, (last_input, dropout_passes, nudged_logits), strict=True)
    rows = z[present]
    needed = {"": rows} | {
        name: needed_rows(array, name, present, z.shape[-1])
        for name, array in given
        if array is not None
    }

    def measure(metric: str, need: str) -> Doubles:
        values = np.full(present.shape, np.nan)
        values[present] = _core.measure(metric, rows, needed[need])
        return values

    table = _core.metric_table()
    return watched(lambda: {name: measure(name, need) for name, need in table if need in needed})


def needed_rows(value: Any, name: str, present: NDArray[np.bool_], classes: int) -> Doubles:
    """One flat row for each row of logits that is present."""
    axes = NEEDED_AXES[name]
    array = as_numbers(value, name, ", ".join([*map(str, present.shape), axes]))
    wrong_classes = axes.endswith("classes") and array.shape[-1] != classes
    if array.shape[: present.ndim] != present.shape or wrong_classes:
        shapes = f"{list(array.shape)}, which does not fit logits {[*present.shape, classes]}"
        raise Error(f"{name} has the shape {shapes}")
    require_finite(array, name, ~present.reshape(present.shape + (1,) * len(axes.split(","))))
    return np.ascontiguousarray(array.reshape(*present.shape, -1)[present])


def votes(uncertainty: Any, labels: Any, classes: int | None = None) -> Numbers:
    """Stage 1, Eq. 1: each training sample votes for the extra view in which it is least uncertain.

    uncertainty: [samples, views], such as `metrics(logits)["entropy"]`.
    labels: the class of each sample.
    classes: how many there are; by default, up to the greatest label.

    Gives the paper's S, [classes, extra views], where column n counts the votes for view n + 1.
    """
    u = as_numbers(uncertainty, "uncertainty", "samples, views")
    present = views_present(u[:, :, None], "uncertainty")
    samples = sample_set(present, labels, classes)
    return np.array(_core.count_votes(samples, u[present]))


def rank_views(votes: Any) -> Numbers:
    """Stage 1, Eq. 2: for each class, the extra views from best to worst.

    Column 0 is the paper's v. Ties go to the first view, and a class without votes follows all.
    """
    return np.array(_core.rank_views(as_votes(votes)))


class Gated(NamedTuple):
    """What the gate did with each sample."""

    labels: Numbers
    """[samples]: the answer."""
    probabilities: Doubles
    """[samples, classes]: the default view's, or their mean with the extra view's."""
    extra_view: Numbers
    """[samples]: the view that was taken besides the default one, or 0 if none was."""


def gate(logits: Any, uncertainty: Any, votes: Any, tau: float) -> Gated:
    """Stage 2: where the uncertainty is above tau, fuses in the predicted class's best view.

    logits: [samples, views, classes]. Where the best view is missing, the next best stands in.
    uncertainty: of the default view, [samples]; or [samples, views], of which that is column 0.
    votes: from Stage 1.
    """
    if np.isnan(tau := float(tau)):
        raise Error("tau is NaN")
    inputs = gate_inputs(logits, uncertainty, None, votes)
    probabilities, extra_view = watched(lambda: _core.follow_gate(*inputs, tau))
    return Gated(probabilities.argmax(axis=1), probabilities, extra_view)


def sweep(logits: Any, uncertainty: Any, votes: Any, labels: Any) -> Table:
    """The gate at 11 evenly spaced tau, as in the paper's Fig. 4. The arrays are as in `gate`.

    Gives the columns "tau", "accuracy", "mean_views" and "random_accuracy", which is that with a
    random extra view in the place of the best.
    """
    inputs = gate_inputs(logits, uncertainty, labels, votes)
    points, _ = watched(lambda: _core.sweep(*inputs))
    titles = ("tau", "accuracy", "mean_views", "random_accuracy")
    return {title: [getattr(point, title) for point in points] for title in titles}


def choose_tau(logits: Any, uncertainty: Any, votes: Any, labels: Any) -> float:
    """The most accurate tau of that sweep or, on a tie, the one that takes the fewest views.

    Give it validation samples. The accuracy on the samples that chose tau is too high a guess.
    """
    inputs = gate_inputs(logits, uncertainty, labels, votes)
    _, best = watched(lambda: _core.sweep(*inputs))
    return best.tau


def as_counts(array: Doubles, name: str, limit: int) -> Numbers:
    wrong = ~((array >= 0) & (array < limit) & (array == np.floor(array)))
    if wrong.any():
        place = np.argwhere(wrong)[0].tolist()
        value = str(array[wrong][0]).replace("nan", "NaN")
        raise Error(f"{name}{place} is {value}, but must be a whole number from 0 to {limit - 1}")
    return array.astype(np.int64)


def as_votes(votes: Any) -> list[list[int]]:
    counts = as_counts(as_numbers(votes, "votes", "classes, extra views"), "votes", 2**40)
    return list(counts.tolist())


def sample_set(present: NDArray[np.bool_], labels: Any, classes: int | None) -> _core.SampleSet:
    if present.shape[1] < 2:
        raise Error("there is only one view, but the method needs an extra view")
    if not 0 < (limit := MOST_CLASSES if classes is None else classes) <= MOST_CLASSES:
        raise Error(f"there must be from 1 to {MOST_CLASSES} classes, not {classes}")
    column = as_numbers(one_for_each(labels, "labels", len(present)), "labels", "samples")
    numbers = as_counts(column, "labels", limit)
    count = classes or int(numbers.max()) + 1
    return _core.SampleSet(image_numbers(present), numbers, np.zeros_like(numbers), count)


def gate_inputs(
    logits: Any, uncertainty: Any, labels: Any, votes: Any
) -> tuple[_core.SampleSet, Doubles, Doubles, list[list[int]]]:
    """The samples, then the logits and an uncertainty for each of their images, and the votes."""
    z = as_numbers(logits, "logits", "samples, views, classes")
    count, views, classes = z.shape
    present = views_present(z, "logits")
    require_finite(z[:, :1], "logits", remedy=", but the gate needs the default view")
    u = as_numbers(uncertainty, "uncertainty", "..., samples")
    u = one_for_each(u[:, 0] if u.shape == (count, views) else u, "uncertainty", count)
    require_finite(u, "uncertainty")
    samples = sample_set(present, np.zeros(count) if labels is None else labels, classes)
    if np.shape(counts := as_votes(votes)) != (classes, views - 1):
        shapes = f"{list(np.shape(counts))}, but must be {[classes, views - 1]}"
        raise Error(f"votes has the shape {shapes}: [classes, extra views]")
    return samples, z[present], np.repeat(u, present.sum(axis=1)), counts

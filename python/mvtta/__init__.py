"""Intelligent multi-view test time augmentation: the program `mvtta`, from Python.

    results = mvtta.run("photos", recipe="adaptive", out="results")
    answer = mvtta.Classifier("results/model").give("front", "front.jpg")

Keywords are the program's options, so that `max_error=0.05` is `--max-error 0.05`. The submodule
`mvtta.sklearn` has an estimator, and `mvtta.torch_dump` the PyTorch side of a cross-check.
"""

from . import _core, torch_dump
from .classifier import Answer, Classifier
from .commands import audit, embed, evaluate, predict, run, score, select, train
from .demo import demo_data
from .dumps import Dump, compare, layers
from .errors import Error, MvttaWarning, UsageError
from .pieces import Gated, choose_tau, gate, metrics, rank_views, sweep, votes
from .results import Results

__version__ = _core.version()

__all__ = [
    "Answer",
    "Classifier",
    "Dump",
    "Error",
    "Gated",
    "MvttaWarning",
    "Results",
    "UsageError",
    "audit",
    "choose_tau",
    "compare",
    "demo_data",
    "embed",
    "evaluate",
    "gate",
    "layers",
    "metrics",
    "predict",
    "rank_views",
    "run",
    "score",
    "select",
    "sweep",
    "torch_dump",
    "train",
    "votes",
]

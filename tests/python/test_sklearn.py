"""The estimator among scikit-learn's own tools, and against the program."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.utils.estimator_checks import check_estimator

import mvtta
from mvtta.sklearn import MultiViewClassifier


@pytest.mark.parametrize("options", [{}, {"recipe": "paper", "epochs": 20}])
def test_scikit_learns_checks_pass(options):
    check_estimator(MultiViewClassifier(**options))


@pytest.mark.parametrize("options", [{"recipe": "adaptive"}, {"recipe": "paper", "epochs": 5}])
@pytest.mark.parametrize("prefixes", [None, "ppppp", "ppppP", "-----"])
def test_it_answers_as_run_does(rows, options, prefixes):
    X, y = rows
    groups, train = np.arange(150) // 5, np.arange(150) < 100
    if prefixes:  # p2 comes before p10, and is the same patient as P2
        groups = np.char.add([*prefixes] * 30, groups.astype(str))
    split = np.where(train, "train", "test")
    expected = mvtta.run(X, y, groups=groups, split=split, **options).predictions
    model = MultiViewClassifier(**options).fit(X[train], y[train], groups[train])
    answers = pickle.loads(pickle.dumps(model)).answers(X[~train])
    assert answers["label"] == [*map(int, expected["prediction"])]
    assert answers["probability"] == expected["probability"]


def test_it_reads_only_the_views_that_it_takes(rows):
    X, y = rows
    model = MultiViewClassifier().fit(X, np.array([*"abcd"])[y])
    answers = model.answers(X)
    assert model.score(X, np.array([*"abcd"])[y]) > 0.85 and 1 < model.mean_views(X) < 2.5
    changed = X + 100
    for sample, views in enumerate(answers["views_used"]):
        changed[sample, views] = X[sample, views]
    assert model.answers(changed) == answers


def test_it_works_in_a_search_and_gets_the_groups(rows):
    X, y = rows
    groups = np.arange(150) // 5
    search = GridSearchCV(MultiViewClassifier(), {"budget": [1.0, 2.0]}, cv=GroupKFold(3))
    assert search.fit(X, y, groups=groups).best_params_ == {"budget": 2.0}

    scoring = {"accuracy": "accuracy", "views": MultiViewClassifier.mean_views}
    common = {"cv": GroupKFold(3), "scoring": scoring, "params": {"groups": groups}}
    by_hand = cross_validate(MultiViewClassifier(), X, y, groups=groups, **common)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_validate(MultiViewClassifier(), X, y, **common)
    assert routed["test_views"].tolist() == by_hand["test_views"].tolist()


def test_wrong_features_are_named(rows):
    X, y = rows
    model = MultiViewClassifier(recipe="paper", epochs=1).fit(X, y)
    with pytest.raises(ValueError, match="fitted on 3"):
        model.predict(X[:, :2])
    with pytest.raises(ValueError, match="expecting 4 features"):
        model.predict(X[:, :, :3])
    with pytest.raises(ValueError, match=r"y\[149\] is NaN"):
        MultiViewClassifier().fit(X, [*map(str, y[:-1]), np.nan])
    X[8, 0] = np.nan
    with pytest.raises(ValueError, match="sample 8: the default view"):
        model.predict(X)
    with pytest.warns(mvtta.MvttaWarning, match=r"lack the default view \(1\)"):
        model.fit(X, y)
    X[9, 1, 2] = np.nan
    with pytest.raises(ValueError, match=r"X\[9, 1, 2\] is NaN"):
        model.fit(X, y)


def test_a_promise_that_may_not_hold_is_warned_of(rows):
    X, y = rows
    with pytest.warns(mvtta.MvttaWarning, match="no groups"):
        MultiViewClassifier(max_error=0.2).fit(X, y)
    with pytest.warns(mvtta.MvttaWarning, match="max_error is not certified"):
        mvtta.score(X, y, max_error=0.001)

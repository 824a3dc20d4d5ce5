"""Each command gives the program's results, from files and from memory."""

import html
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import VIEWS
from PIL import Image

import mvtta


def long_table(values, labels):
    """A row for each view that is present."""
    sample, view = np.nonzero(~np.isnan(values[:, :, 0]))
    table = pd.DataFrame({"sample": sample, "label": labels[sample], "view": view})
    return table, values[sample, view]


@pytest.mark.parametrize("recipe", ["paper", "adaptive"])
def test_run_gives_the_programs_results(program, photos, pictures, weights, recipe, monkeypatch):
    words = ["--weights", weights, "--recipe", recipe, "--epochs", 3, "--metrics", "nll,entropy"]
    expected = program("run", photos, *words, "--seed", 4)
    options = dict(weights=weights, recipe=recipe, epochs=3, metrics=["nll", "entropy"], seed=4)
    assert mvtta.run(photos, **options) == expected
    assert mvtta.run(*pictures, views=VIEWS, **options) == expected
    monkeypatch.chdir(photos)
    table = pd.read_csv("manifest.csv")
    assert mvtta.run(table, **options) == expected
    table["path"] = pd.Series([Image.open(path) for path in table["path"]], dtype=object)
    assert mvtta.run(table, **options) == expected


def test_features_in_memory_equal_those_in_a_file(program, rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, features = long_table(*rows)
    order = np.argsort(table["view"].to_numpy(), kind="stable")
    table.iloc[order].to_csv("rows.csv", index=False)
    np.save("features.npy", features[order])
    expected = program("run", "rows.csv", "--features", "features.npy", "--recipe", "adaptive")
    assert mvtta.run(*rows, recipe="adaptive") == expected
    assert mvtta.run("rows.csv", features=features[order], recipe="adaptive") == expected


def test_score_takes_a_file_a_table_or_an_array(program, rows, tmp_path):
    logits, labels = rows
    classes = np.array(["007", "=1+1", 'a,"b"', "é"])
    table, numbers = long_table(logits, classes[labels])
    table[[f"logit:{name}" for name in classes]] = numbers.astype(float)
    table = table.sort_values("view", kind="stable")
    table.to_csv(tmp_path / "logits.csv", index=False)
    expected = program("score", tmp_path / "logits.csv", "--folds", 3)
    assert mvtta.score(tmp_path / "logits.csv", folds=3) == expected
    assert mvtta.score(table, folds=np.int64(3)) == expected
    assert mvtta.score(np.asfortranarray(logits), labels, classes=classes, folds=3) == expected
    results = mvtta.score(torch.tensor(logits), classes[labels], classes=classes, folds=3)
    assert results == expected
    assert sorted(results.predictions["label"]) == sorted(classes[labels])


def test_the_three_steps_equal_run(rows, tmp_path):
    model = tmp_path / "model"
    mvtta.train(*rows, out=model, epochs=3)
    mvtta.select(model, *rows)
    results = mvtta.evaluate(model, *rows)
    assert results["policies"] == mvtta.run(*rows, epochs=3)["policies"]
    answers = pd.DataFrame(mvtta.predict(model, rows[0])).set_index("sample")
    tested = pd.DataFrame(results.predictions).set_index("sample")
    assert list(answers["label"][tested.index]) == list(tested["prediction"])


def test_results_show_as_the_report_and_go_into_pandas(rows, tmp_path):
    results = mvtta.score(*rows, out=tmp_path)
    assert html.escape((tmp_path / "report.html").read_text()) in results._repr_html_()
    assert "/mvtta-" not in results.report  # the temporary folder
    assert len(results.tables) == len([*tmp_path.glob("tables/*.csv")])
    for name, table in results.tables.items():
        saved = pd.read_csv(tmp_path / f"tables/{name}.csv")
        assert pd.DataFrame(table).shape == saved.shape
    tested = pd.DataFrame(results.predictions)
    accuracy = (tested["label"] == tested["prediction"]).mean()
    assert accuracy == pytest.approx(results["policies"]["entropy"]["accuracy"])
    copy = pickle.loads(pickle.dumps(results))
    assert copy == results and copy.report == results.report
    assert mvtta.Results(str(tmp_path)) == results
    assert mvtta.compare(results, mvtta.score(*rows, recipe="adaptive"))["a"] == "first"


def test_no_option_outlives_its_call(rows):
    plain = mvtta.score(*rows)
    assert mvtta.score(*rows, recipe="adaptive", seed=3, view_cost={1: 3}, tau=0.1) != plain
    with pytest.raises(mvtta.UsageError):
        mvtta.score(*rows, seed=5, folds=1)
    assert mvtta.score(*rows, seed=None) == plain


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"fold": 3}, TypeError, "did you mean folds"),
        ({"folds": 2}, mvtta.UsageError, "at least 3"),
        ({"folds": True}, TypeError, "folds takes a value"),
        ({"force": "no"}, TypeError, "True or False"),
        ({"recipe": "--help"}, mvtta.UsageError, "--recipe"),
        ({"out": "a\0b"}, mvtta.UsageError, "null"),
        ({"groups": [1, 2]}, mvtta.Error, r"groups has the shape \[2\]"),
        ({"classes": "abc"}, mvtta.Error, "classes has the shape"),
    ],
)
def test_a_wrong_option_is_named(rows, options, error, words):
    with pytest.raises(error, match=words):
        mvtta.score(*rows, **options)


def test_wrong_data_is_named(rows, tmp_path):
    values, labels = rows
    with pytest.raises(mvtta.Error, match="no-such"):
        mvtta.run(bytes(tmp_path) + b"/no-such-\xff")
    with pytest.raises(mvtta.Error, match=r"shape \[150, 4\]"):
        mvtta.score(values[:, 0], labels)
    values[5, 2, 1] = np.nan
    for command in (mvtta.score, mvtta.run):
        with pytest.raises(mvtta.Error, match=r"\[5, 2, 1\] is NaN"):
            command(values, labels)


def test_a_warning_points_at_the_caller(rows):
    with pytest.warns(mvtta.MvttaWarning, match="no `split` column") as caught:
        mvtta.score(*rows)
    assert caught[0].filename == __file__


def test_a_label_is_one_name_whatever_holds_it(rows):
    values, labels = rows
    table, features = long_table(values, labels * 10**6)
    expected = mvtta.run(table, features=features, epochs=1)
    column = table["label"].to_numpy()
    for held in (column * 1.0, [*column.astype(np.float32)], [*torch.tensor(column)]):
        assert mvtta.run({**table, "label": held}, features=features, epochs=1) == expected
    pair = values[:, :, :2]
    assert mvtta.score(pair, labels == 1) == mvtta.score(pair, (labels == 1).astype(int))


@pytest.mark.parametrize("keyword", ["labels", "groups"])
@pytest.mark.parametrize("missing", [np.nan, np.float32("nan"), None, pd.NA])
def test_a_missing_name_among_text_is_not_a_name(rows, keyword, missing):
    names = [f"n{label}" for label in rows[1]]
    with pytest.raises(mvtta.Error, match=rf"{keyword}\[149\] is NaN"):
        mvtta.run(rows[0], **{"labels": names, keyword: [*names[:-1], missing]})


def test_lists_of_tensors_are_an_array(rows):
    values, labels = rows
    nested = [[torch.tensor(view, requires_grad=True) for view in sample] for sample in values]
    assert mvtta.score(nested, labels) == mvtta.score(values, labels)


def test_groups_in_the_index_are_not_lost(rows):
    table, features = long_table(*rows)
    table["group"] = table["sample"] // 5
    expected = mvtta.run(table, features=features, epochs=1)
    for index in ("group", ["sample", "view"]):
        assert mvtta.run(table.set_index(index), features=features, epochs=1) == expected


@pytest.mark.parametrize("views", [[2, 0, 1], [0, 90, 180], VIEWS])
def test_an_arrays_views_do_not_pass_for_a_models_others(rows, views, tmp_path):
    expected = mvtta.run(*rows, views=views, epochs=1, out=tmp_path)["policies"]
    assert mvtta.evaluate(tmp_path, *rows, views=views)["policies"] == expected
    for command in (mvtta.evaluate, mvtta.select):
        with pytest.raises(mvtta.UsageError, match="give `views`"):
            command(tmp_path / "model", *rows)
    with pytest.raises(mvtta.UsageError, match="give `views`"):
        mvtta.predict(tmp_path, rows[0])


def test_counts_are_numbers_whatever_their_title(rows):
    classes = ["first class", "label", "007", "true class"]
    results = mvtta.score(*rows, classes=classes, views=["front", "class", "a sample"])
    confusion = pd.DataFrame(results.tables["confusion"]).set_index("true class")
    assert list(confusion.index) == classes
    assert confusion.to_numpy().sum() == len(results.predictions["sample"])
    votes = results.tables["stage1-entropy"]
    assert votes["class"] == classes and sum(votes["a sample"]) > sum(votes["class.1"])


def test_embed_takes_a_table(photos, weights, monkeypatch):
    monkeypatch.chdir(photos)
    expected = mvtta.embed("manifest.csv", weights=weights)
    assert np.array_equal(mvtta.embed(pd.read_csv("manifest.csv"), weights=weights), expected)

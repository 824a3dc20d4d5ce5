"""The pieces against their formulas, and against the whole that they add up to."""

import numpy as np
import pytest

import mvtta


def softmax(z):
    e = np.exp(z - z.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def test_metrics_follow_their_formulas():
    random = np.random.default_rng(2)
    z, h, passes = (random.normal(size=(5, 2, *last)) for last in [(4,), (7,), (10, 4)])
    found = mvtta.metrics(z, last_input=h, dropout_passes=passes, nudged_logits=2 * z)
    p, mean = softmax(z), softmax(passes).mean(2)
    expected = {
        "entropy": -(p * np.log(p)).sum(-1),
        "nll": -np.log(p.max(-1)),
        "brier": ((p - np.eye(4)[p.argmax(-1)]) ** 2).sum(-1),
        "odin": 1 - softmax(2 * z / 1000).max(-1),
        "mcd": -(mean * np.log(mean)).sum(-1),
        "gradnorm": -np.abs(h).sum(-1) * np.abs(p - 1 / 4).sum(-1),
    }
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-12)
    assert mvtta.metrics([0, 0], last_input=[1])["entropy"] == pytest.approx(np.log(2))


def test_the_gate_fuses_only_above_tau():
    logits = [[[2, -2], [0, 0], [-1, 1]]] * 2 + [[[2, -2], [0, 0], [np.nan, np.nan]]]
    gated = mvtta.gate(logits, [0.5, 0.6, 0.6], votes=[[1, 5], [5, 1]], tau=0.5)
    assert gated.extra_view.tolist() == [0, 2, 1]
    assert gated.probabilities[:, 0] == pytest.approx([0.9820, 0.5506, 0.7410], abs=1e-4)


def test_the_pieces_add_up_to_score(rows):
    logits, labels = rows
    split = np.array(["train", "val", "test"])[np.arange(150) % 3]
    train, val, test = (split == part for part in ("train", "val", "test"))
    u = mvtta.metrics(logits)["entropy"]
    votes = mvtta.votes(u[train], labels[train])
    tau = mvtta.choose_tau(logits[val], u[val], votes, labels[val])
    gated = mvtta.gate(logits[test], u[test], votes, tau)

    expected = mvtta.score(logits, labels, split=split)["policies"]["entropy"]
    assert (votes.tolist(), tau) == (expected["votes"], expected["tau"])
    assert mvtta.rank_views(votes)[:, 0].tolist() == [*map(int, expected["best_view"].values())]
    assert np.mean(gated.labels == labels[test]) == pytest.approx(expected["accuracy"])
    assert 1 + np.mean(gated.extra_view > 0) == pytest.approx(expected["mean_views"])
    curve = mvtta.sweep(logits[test], u[test], votes, labels[test])
    assert curve["accuracy"] == [point["accuracy"] for point in expected["test_sweep"]]


@pytest.mark.parametrize(
    "function, arguments, words",
    [
        (mvtta.metrics, [[[0, np.nan]]], r"logits\[0, 1\] is NaN"),
        (mvtta.metrics, [[[0, np.inf]]], "infinite"),
        (mvtta.metrics, [[[0, 1], [0]]], "not an array"),
        (mvtta.metrics, [np.zeros((3, 0))], "shape"),
        (mvtta.metrics, [["a", "b"]], "real numbers"),
        (mvtta.votes, [np.zeros((2, 3)), [0, -1]], r"labels\[1\]"),
        (mvtta.votes, [np.zeros((2, 3)), [0, 2], 2], r"labels\[1\]"),
        (mvtta.votes, [np.zeros((2, 1)), [0, 1]], "one view"),
        (mvtta.rank_views, [[[0.5, 1]]], "whole number"),
        (mvtta.gate, [np.zeros((2, 3, 4)), [0, 0], np.zeros((4, 3)), 0], "votes has the shape"),
        (mvtta.gate, [np.zeros((2, 3, 4)), [0], np.zeros((4, 2)), 0], "uncertainty has the shape"),
        (mvtta.gate, [np.full((1, 2, 2), np.nan), [0], [[1], [1]], 0], "default view"),
    ],
)
def test_a_wrong_array_is_named(function, arguments, words):
    with pytest.raises(mvtta.Error, match=words):
        function(*arguments)

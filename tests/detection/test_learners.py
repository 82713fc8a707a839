import numpy as np
import pytest
import torch
from scipy import special
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from rxlearn.detection.classifier import _blend
from rxlearn.detection.perceptrons import _backpropagate, fit_layers
from rxlearn.detection.trees import ObliviousTrees, fit_trees


def drawn(logit, count, seed, width=5):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(count, width)).astype(np.float32)
    return values, (rng.random(count) < special.expit(logit(values))).astype(int)


def loss(logits, labels):
    return log_loss(labels, special.expit(np.ravel(logits).astype(float)))


def test_a_tree_reads_its_answers_as_the_bits_of_a_leaf():
    trees = ObliviousTrees(
        np.array([[1, 0]]), np.array([[0.5, -1]]), np.array([[10, 11, 12, 13]], np.float32)
    )
    assert trees(np.array([[-2, 0], [0, 0.5], [-1, 1], [0, 1]]))[:, 0].tolist() == [10, 11, 12, 13]


@pytest.mark.parametrize("count", [1500, 12_000])
def test_trees_learn_as_well_as_scikit_learns(count):
    def logit(x):
        return 3.0 * (x[:, 0] > 0.7) * (x[:, 1] < 0) + x[:, 2] - 2

    examples, (new, truths) = drawn(logit, count, 0), drawn(logit, 5000, 1)
    theirs = HistGradientBoostingClassifier(max_depth=3, max_iter=60).fit(*examples).decision_function(new)
    ours = fit_trees(*examples, np.random.default_rng(0))(new)
    assert loss(ours, truths) < loss(theirs, truths) + 0.02 < loss(logit(new), truths) + 0.05


def test_a_network_nears_the_true_logit_of_an_interaction():
    def logit(x):
        return 2 * x[:, 0] * x[:, 1]

    network = fit_layers(*drawn(logit, 4000, 0), (64, 64), np.random.default_rng(0))
    new, truths = drawn(logit, 5000, 1)
    assert loss(network(new), truths) < loss(logit(new), truths) + 0.02


def test_with_no_hidden_layer_it_is_logistic_regression():
    examples = drawn(lambda x: x[:, 0] - 0.5 * x[:, 1] - 0.4, 3000, 0)
    ours, theirs = fit_layers(*examples, (), np.random.default_rng(0)), LogisticRegression().fit(*examples)
    np.testing.assert_allclose(ours.weights[0], theirs.coef_, atol=0.06)
    np.testing.assert_allclose(ours.biases[0], theirs.intercept_, atol=0.06)


def test_the_slopes_are_those_of_autograd():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in ((4, 6), (7, 5), (6, 1))]
    values, truths = rng.normal(size=(9, 3)), rng.integers(2, size=(9, 1))
    _backpropagate(layers, values, truths, 0.3, slopes := [np.empty_like(each) for each in layers])
    tensors, hidden = [torch.tensor(each, requires_grad=True) for each in layers], torch.tensor(values)
    for depth, layer in enumerate(tensors):
        hidden = (hidden.relu() if depth else hidden) @ layer[:-1] + layer[-1]
    cost = torch.nn.functional.binary_cross_entropy_with_logits(hidden, torch.tensor(1.0 * truths))
    (cost + 0.15 * sum(each[:-1].square().sum() for each in tensors)).backward()
    for ours, theirs in zip(slopes, tensors, strict=True):
        np.testing.assert_allclose(ours, theirs.grad, atol=1e-12)


def test_the_blend_finds_a_planted_weight_and_duty():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 10_000)
    values = rng.normal(3.0 * labels * (rng.random(len(labels)) < 0.3))
    exact = 3 * values - 4.5
    weights, offset, duty = _blend(np.c_[exact / 2, rng.normal(size=len(labels))], labels)
    assert (*weights, duty) == pytest.approx((2, 0, 0.3), rel=0.15, abs=0.02)
    assert offset == pytest.approx(0, abs=0.3)

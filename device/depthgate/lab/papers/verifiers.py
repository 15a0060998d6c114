"""Classifiers that turn a pair's scores, one per view, into a single score. All learn from the gallery."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from depthgate.face.geometry import floats
from depthgate.frame import Floats

Labels = np.typing.NDArray[np.bool_]
Verifier = Callable[[Floats], Floats]

MAX_GENUINE_PAIRS = 200
MAX_IMPOSTOR_PAIRS = 4000  # all of FRGC's would be 136,000, and an SVM's training is quadratic


def _svm(pairs: Floats, genuine: Labels) -> Verifier:
    """The 2018 paper's C and gamma. A kernel this wide stays monotonic over the range of the scores."""
    machine = SVC(C=0.01, gamma=0.001).fit(pairs, genuine)
    # The decision varies only in its sixth digit, which single precision would lose beside the bias.
    return lambda pairs: floats(machine.decision_function(pairs) - machine.intercept_)


def _forest(pairs: Floats, genuine: Labels) -> Verifier:
    forest = RandomForestClassifier(50, class_weight="balanced", random_state=0).fit(pairs, genuine)
    return lambda pairs: floats(forest.predict_proba(pairs)[:, 1])


def _tree(pairs: Floats, genuine: Labels) -> Verifier:
    tree = DecisionTreeClassifier(class_weight="balanced", random_state=0).fit(pairs, genuine)
    return lambda pairs: floats(tree.predict_proba(pairs)[:, 1])


def _adaboost(pairs: Floats, genuine: Labels) -> Verifier:
    boosted = AdaBoostClassifier(random_state=0).fit(pairs, genuine)
    return lambda pairs: floats(boosted.decision_function(pairs))


def _cnn(pairs: Floats, genuine: Labels) -> Verifier:
    """Eight filters over three neighbouring views, ReLU, the mean over views, and a logistic output.

    It is written out here because it trains on each gallery, where PyTorch need not be installed.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    filters = 8
    centre, spread = pairs.mean(), pairs.std() + 1e-6
    share = np.where(genuine, 0.5 / genuine.sum(), 0.5 / (~genuine).sum())

    def forward(weights: Floats, pairs: Floats) -> tuple[Floats, Floats, Floats]:
        windows = np.lib.stride_tricks.sliding_window_view((pairs - centre) / spread, 3, axis=1)
        windows = np.concatenate([windows, np.ones_like(windows[..., :1])], axis=2)
        hidden = np.maximum(windows.reshape(-1, 4) @ weights[: 4 * filters].reshape(4, filters), 0)
        hidden = hidden.reshape(len(pairs), -1, filters)
        return windows, hidden, hidden.mean(axis=1) @ weights[4 * filters : -1] + weights[-1]

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        windows, hidden, logit = forward(weights, pairs)
        error = share * (expit(logit) - genuine)
        back = error[:, None, None] * (hidden > 0) * weights[4 * filters : -1] / hidden.shape[1]
        into_filters = windows.reshape(-1, 4).T @ back.reshape(-1, filters)
        gradient = np.concatenate([into_filters.ravel(), error @ hidden.mean(axis=1), [error.sum()]])
        loss = share @ np.logaddexp(0, np.where(genuine, -logit, logit))
        return float(loss + 5e-4 * weights @ weights), gradient + 1e-3 * weights

    start = np.random.default_rng(0).normal(0, 0.3, 5 * filters + 1)
    weights = floats(minimize(loss_and_gradient, start, jac=True, options={"maxiter": 60}).x)
    return lambda pairs: floats(forward(weights, pairs)[2])


CLASSIFIERS = {
    "SVM": _svm,
    "random forest": _forest,
    "decision tree": _tree,
    "AdaBoost": _adaboost,
    "CNN": _cnn,
}


def verify(classifier: str, training: Floats, scores: Floats) -> Floats:
    """Probes by gallery, from probes by gallery by views. Row i of `training` is the gallery's person i.

    A profile has only some of the views, and is judged by a classifier trained on those.
    """
    rng = np.random.default_rng(0)
    same = np.eye(len(training), dtype=bool)
    genuine = rng.permutation(training[same])[:MAX_GENUINE_PAIRS]
    impostors = rng.permutation(training[~same])[:MAX_IMPOSTOR_PAIRS]
    pairs = np.nan_to_num(np.vstack([genuine, impostors]))
    labels = np.arange(len(pairs)) < len(genuine)
    result = np.full(scores.shape[:2], -np.inf, np.float32)
    has_view = np.isfinite(scores[:, 0])
    for views in np.unique(has_view[has_view.any(axis=1)], axis=0):
        probes = (has_view == views).all(axis=1)
        with warnings.catch_warnings(action="ignore"):  # scikit-learn's advice on tiny galleries
            verifier = CLASSIFIERS[classifier](pairs[:, views], labels)
        result[probes] = verifier(scores[probes][..., views].reshape(-1, views.sum())).reshape(
            probes.sum(), -1
        )
    return result

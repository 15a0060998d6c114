import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from depthgate.decision.judge import Judge
from depthgate.decision.svm import MonotonicSvm
from depthgate.face.shipped import WEIGHTS, load_arrays

ARRAYS = load_arrays(WEIGHTS / "judge.npz")
JUDGE = Judge.shipped()


def rbf(arrays, scores):
    kernel = np.exp(-((scores[:, None] - arrays["support"]) ** 2 * arrays["gamma"]).sum(axis=-1))
    return kernel @ arrays["dual"] + arrays["intercept"]


@given(st.integers(0, 2**32), st.sampled_from([0.001, 0.05, 1, 1000]))
def test_a_worse_score_never_raises_the_result(seed, step):
    rng = np.random.default_rng(seed)
    span = ARRAYS["highest"] - ARRAYS["lowest"]
    scores = ARRAYS["lowest"] + span * rng.uniform(-0.3, 1.3, (500, 5))
    worse = scores - span * rng.exponential(step, (500, 5)) * rng.integers(2, size=(500, 5))
    assert np.all(JUDGE.svm(worse) <= JUDGE.svm(scores) + 1e-9)


def test_an_svm_that_accepts_far_from_its_data_is_made_safe():
    rng = np.random.default_rng(0)
    inputs = np.vstack([rng.normal(0.7, 0.15, (200, 2)), rng.normal(0.3, 0.03, (200, 2))])
    fitted = SVC(gamma=20).fit(inputs, [1] * 200 + [0] * 200)
    svm = MonotonicSvm(
        {
            "support": fitted.support_vectors_,
            "dual": fitted.dual_coef_[0],
            "intercept": fitted.intercept_[0],
            "gamma": np.full(2, 20),
            "lowest": np.full(2, -0.1),
            "highest": np.full(2, 1.0),
        }
    )
    dreadful, good = np.array([[-1.0, -1.0]]), np.array([[0.75, 0.75]])
    assert fitted.decision_function(dreadful) > 0
    assert svm(dreadful) < 0 < svm(good)


def test_the_grid_follows_the_shipped_svm_where_decisions_are_close():
    near = ARRAYS["support"]  # support vectors lie about the boundary
    assert np.quantile(np.abs(JUDGE.svm(near) - rbf(ARRAYS, near)), 0.9) < 0.5 * JUDGE.decade


def test_an_embedding_that_is_not_a_number_is_no_match():
    assert JUDGE.score(np.full_like(JUDGE.centre, np.nan), JUDGE.centre.ravel()) < 0

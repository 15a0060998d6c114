"""An RBF support vector machine that is monotonic by construction.

Far from its training data an RBF SVM returns its bias, which can mean "accept". So its decision
function is evaluated on a grid, each node is lowered to the least value among the nodes that are at
least as good in every score, and decisions interpolate that grid. A worse score then never gives a
higher result.
"""

import itertools

import numpy as np

from depthgate.frame import Floats

NODES = 9  # along each score


class MonotonicSvm:
    def __init__(self, arrays: dict[str, Floats]) -> None:
        """`support`, `dual`, `intercept` and `gamma` (one per score) are the fitted SVM; `lowest` and
        `highest` bound the grid."""
        self._lowest, self._span = arrays["lowest"], arrays["highest"] - arrays["lowest"]
        nodes = np.linspace(arrays["lowest"], arrays["highest"], NODES, axis=1, dtype=np.float64)
        # The kernel is a product over the scores, so the whole grid costs one small matrix product.
        factors = np.exp(
            -arrays["gamma"][:, None, None] * (nodes[..., None] - arrays["support"].T[:, None]) ** 2
        )
        front, back = (_outer(part) for part in np.array_split(factors, 2))
        grid = ((front * arrays["dual"]) @ back.T + arrays["intercept"]).reshape((NODES,) * len(nodes))
        for axis in range(grid.ndim):
            grid = np.flip(np.minimum.accumulate(np.flip(grid, axis), axis), axis)
        self._values = grid.ravel()
        self._strides = NODES ** np.arange(grid.ndim)[::-1]
        self._corners = np.array(list(itertools.product((False, True), repeat=grid.ndim)))

    def __call__(self, scores: Floats) -> np.typing.NDArray[np.float64]:
        """One value for each row of scores. A score that is not a number counts as the worst."""
        place = np.fmin(np.fmax((scores.astype(np.float64) - self._lowest) / self._span, 0), 1) * (NODES - 1)
        below = np.minimum(place.astype(np.intp), NODES - 2)
        beyond = (place - below)[..., None, :]
        shares = np.where(self._corners, beyond, 1 - beyond).prod(axis=-1)
        values = self._values[(below @ self._strides)[..., None] + self._corners @ self._strides]
        return np.asarray((shares * values).sum(axis=-1))


def _outer(factors: np.typing.NDArray[np.float64]) -> np.typing.NDArray[np.float64]:
    """Every combination of one row from each factor, multiplied."""
    product = factors[0]
    for factor in factors[1:]:
        product = (product[:, None] * factor).reshape(-1, factor.shape[-1])
    return np.asarray(product)

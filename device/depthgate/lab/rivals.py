"""Chooses which impostor pairs to try, so that the work grows with the scans and not with their square.

One matrix product ranks the whole gallery. The nearest people are all tried, and a random few stand
for the rest. Whenever a match turns up among those few or in the far half of the nearest, twice as
many are tried. So matches are counted one by one, and only the body of the distribution is sampled.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from depthgate.frame import Floats
from depthgate.lab.metrics import Numbers

NEAREST, SAMPLED = 12, 8

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Tried:
    rows: Rows
    scores: Numbers
    weights: Numbers  # how many people each stands for


class Rivals:
    def __init__(self, templates: Floats) -> None:
        self._templates = templates
        self._squares = np.vecdot(templates, templates)

    def distances(self, embeddings: Floats) -> Floats:
        """Squared; embeddings by templates."""
        flat = embeddings.reshape(len(embeddings), self._templates.shape[1])
        return np.asarray(np.vecdot(flat, flat)[:, None] - 2 * flat @ self._templates.T + self._squares)


def try_rivals(
    distances: Floats, own_row: int | None, score: Callable[[Rows], Numbers], rng: np.random.Generator
) -> Tried:
    """`score` gives one number for each row, above 0 for a match."""
    others = np.flatnonzero(np.arange(len(distances)) != (-1 if own_row is None else own_row))
    nearest = NEAREST
    while len(others) > nearest + SAMPLED:
        order = others[np.argpartition(distances[others], (nearest // 2, nearest))]
        rows = np.concatenate([order[:nearest], rng.choice(order[nearest:], SAMPLED, replace=False)])
        scores = score(rows)
        if not (scores[nearest // 2 :] > 0).any():
            weights = np.repeat([1, (len(others) - nearest) / SAMPLED], [nearest, SAMPLED])
            return Tried(rows, scores, weights)
        nearest *= 2
    return Tried(others, score(others) if len(others) else np.empty(0), np.ones(len(others)))

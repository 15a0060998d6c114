"""Error curves from scores. Higher is more alike; minus infinity stands for no face, and never matches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Roc:
    """Error rates as the threshold falls through every score, starting where nothing is accepted."""

    false_accepts: Numbers
    false_rejects: Numbers

    @classmethod
    def of(cls, genuine: ArrayLike, impostor: ArrayLike, weights: ArrayLike | None = None) -> "Roc":
        """Needs a score of each kind. `weights` says for how many pairs each impostor score stands."""
        own, other = np.sort(np.ravel(genuine)), np.ravel(impostor)
        order = np.argsort(other)
        shares = np.ones(len(other)) if weights is None else np.ravel(weights).astype(np.float64)[order]
        at_least = np.append(np.cumsum(shares[::-1])[::-1], 0) / shares.sum()
        scores = np.concatenate([own, other, [np.inf]])
        thresholds = np.unique(scores[scores > -np.inf])[::-1]
        return cls(
            at_least[np.searchsorted(other[order], thresholds)], np.searchsorted(own, thresholds) / len(own)
        )

    @classmethod
    def of_matrix(cls, scores: ArrayLike, truth: ArrayLike) -> "Roc":
        """`scores` is probes by gallery, and `truth` each probe's own column."""
        scores = np.asarray(scores)
        own = np.arange(scores.shape[1]) == np.asarray(truth)[:, None]
        return cls.of(scores[own], scores[~own])

    @property
    def equal_error_rate(self) -> float:
        """Where the two rates cross. If probes without a face keep them apart, the least false rejects."""
        return float(np.interp(0, self.false_accepts - self.false_rejects, self.false_rejects))

    def verification_rate(self, false_accept_rate: float) -> float:
        """The most genuine pairs accepted by a threshold that stays within that rate."""
        return float(1 - self.false_rejects[self.false_accepts <= false_accept_rate * (1 + 1e-9)].min())


def ranks(scores: ArrayLike, truth: ArrayLike) -> Numbers:
    """Each probe's place in its row, from 1. A tie counts against it; without a face it is infinite."""
    scores = np.asarray(scores)
    own = scores[np.arange(len(scores)), np.asarray(truth)]
    return np.where(own > -np.inf, (scores >= own[:, None]).sum(axis=1), np.inf)


def cmc(probe_ranks: ArrayLike, last_rank: int) -> Numbers:
    """The share of probes at rank 1, at rank 2 or better, and so on."""
    return np.asarray((np.asarray(probe_ranks)[:, None] <= np.arange(1, last_rank + 1)).mean(axis=0))

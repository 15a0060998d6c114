"""Rates with confidence bounds that count people.

One person's frames and visits succeed or fail together, so they are not independent trials. The
bounds treat each person, or each pair of people, as a single trial: more frames never narrow them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Rate:
    count: int
    of: int
    rate: float | None  # None without trials
    low: float
    high: float


def interval(rate: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's, two-sided."""
    from scipy.special import betaincinv

    tail, hits, misses = (1 - CONFIDENCE) / 2, rate * trials, (1 - rate) * trials
    low = betaincinv(hits, misses + 1, tail) if hits > 0 else 0
    high = betaincinv(hits + 1, misses, 1 - tail) if misses > 0 else 1
    return float(low), float(high)


def rate_over(count: int, total: int, trials: float) -> Rate:
    return (
        Rate(count, total, count / total, *interval(count / total, trials))
        if total
        else Rate(0, 0, None, 0, 1)
    )


def rate_by_people(outcomes: ArrayLike, people: ArrayLike) -> Rate:
    """`people` says whose each outcome is."""
    return rate_over(int(np.count_nonzero(outcomes)), np.size(outcomes), len(np.unique(people)))


def rate_by_pairs(errors: ArrayLike, total: int, pairs: int, people: int) -> Rate:
    """`errors` holds the two people, numbered from 0, of each false accept.

    Pairs share people. Where the errors gather on a few, the trials shrink to what their spread
    between people supports.
    """
    involved = np.bincount(np.asarray(errors, np.intp).ravel(), minlength=people)
    count, trials = int(involved.sum()) // 2, float(pairs)
    if count and (variance := involved.var(ddof=1) * people / total**2):
        trials = min(trials, max(people / 2, count / total * (1 - count / total) / variance))
    return rate_over(count, total, trials)

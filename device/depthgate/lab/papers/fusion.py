"""From each view's scores to one ranking of a closed set.

Scores are arrays of probes by gallery by views, and higher is more alike. A view that a probe lacks,
such as the far half of a profile, is NaN and takes no part.
"""

import numpy as np

from depthgate.face.geometry import floats
from depthgate.frame import Floats


def min_max(scores: Floats) -> Floats:
    """Each probe's worst candidate becomes 0 and its best 1, even if the probe is a stranger."""
    low, high = scores.min(axis=1, keepdims=True), scores.max(axis=1, keepdims=True)
    return floats((scores - low) / np.maximum(high - low, 1e-9))


def accuracy_weights(rehearsal: Floats) -> Floats:
    """Each classifier's share of the rank-1 hits, in scores whose row i is the gallery's person i."""
    hits = (rehearsal.argmax(axis=1) == np.arange(len(rehearsal))[:, None]).sum(axis=0)
    hits = np.maximum(hits, 0.5)  # a tiny gallery may have none
    return floats(hits / hits.sum())


def weighted_sum(scores: Floats, weights: Floats) -> Floats:
    return floats(np.nan_to_num(min_max(scores)) @ weights)


def majority_vote(scores: Floats) -> Floats:
    """One vote per view. Candidates with equal votes stand in the order of their mean rank."""
    places = np.where(np.isnan(scores), np.nan, _places(scores))
    return floats((places == 0).sum(axis=2) - np.nanmean(places, axis=2) / scores.shape[1])


def rank_combiner(rankings: Floats, weights: Floats) -> Floats:
    """The log of the weighted sum of exp(-rank) over classifiers, of which the first breaks ties."""
    total = np.logaddexp.reduce(np.log(weights) - _places(rankings), axis=2)
    return floats(total + 1e-3 * min_max(rankings[..., 0]))


def unified(scores: Floats, rehearsal: Floats | None) -> Floats:
    """The 2018 paper's three stages. Without a rehearsal to weigh them by, all classifiers count alike."""

    def both(scores: Floats) -> Floats:
        return np.dstack([weighted_sum(scores, view_weights(scores, rehearsal)), majority_vote(scores)])

    rankings = both(scores)
    return rank_combiner(rankings, view_weights(rankings, None if rehearsal is None else both(rehearsal)))


def view_weights(scores: Floats, rehearsal: Floats | None) -> Floats:
    views = scores.shape[2]
    return floats(np.full(views, 1 / views)) if rehearsal is None else accuracy_weights(rehearsal)


def _places(scores: Floats) -> Floats:
    """0 for each probe's best candidate."""
    return floats((-scores).argsort(axis=1).argsort(axis=1))

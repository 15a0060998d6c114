"""Error rates of whole attempts, decided by the door's own visit code."""

from dataclasses import dataclass, replace

import numpy as np

from depthgate.decision.gallery import Gallery
from depthgate.decision.judge import Judge
from depthgate.decision.visit import decide
from depthgate.face.sighting import Sighting
from depthgate.frame import Floats
from training.trials import Embedded

SHORTLIST = 6


@dataclass(frozen=True, eq=False)
class Attempt:
    sightings: list[Sighting]
    template: Floats
    best_frames_score: float = np.inf  # the most that any run of its frames scores

    def granted(self, judge: Judge, margin: float = 0.0) -> bool:
        if self.best_frames_score <= margin:
            return False
        gallery = Gallery(["claimed"], self.template[None])
        return decide(replace(judge, margin=margin), gallery, "claimed", self.sightings).granted


def genuine(people: list[Embedded], condition: str = "everyday") -> list[Attempt]:
    return [Attempt(person.visits[condition], person.template) for person in people]


def impostors(judge: Judge, people: list[Embedded], above: float) -> list[Attempt]:
    """Of all pairs, those that could be granted at a margin of `above` or more.

    A visit scores a run of consecutive frames. Only the templates nearest to such a run are scored.
    """
    templates = np.stack([person.template for person in people])
    half_squares = np.vecdot(templates, templates) / 2
    attempts = []
    for index, person in enumerate(people):
        if not (usable := [s for s in person.visits["everyday"] if s.embedding is not None]):
            continue
        embeddings = np.array([s.embedding for s in usable])
        first, last = np.triu_indices(len(usable))
        frame = np.arange(len(usable))
        shares = ((first[:, None] <= frame) & (frame <= last[:, None])) * [s.quality for s in usable]
        runs = np.tensordot(shares / shares.sum(axis=1, keepdims=True), embeddings, 1).astype(np.float32)
        flat = runs.reshape(len(runs), -1)
        distances = (half_squares - flat @ templates.T + np.vecdot(flat, flat)[:, None] / 2).min(axis=0)
        others = [other for other in np.argsort(distances)[: SHORTLIST + 1] if other != index]
        best = judge.score(runs[:, None], templates[others]).max(axis=0)
        attempts += [
            Attempt(person.visits["everyday"], templates[other], score)
            for other, score in zip(others, best, strict=True)
            if score > above
        ]
    return attempts


def margin_for(judge: Judge, attempts: list[Attempt], most_granted: float, low: float, high: float) -> float:
    """The least margin at which no more than that many of the attempts are granted."""
    for _ in range(10):
        middle = (low + high) / 2
        granted = [attempt for attempt in attempts if attempt.granted(judge, middle)]
        low, high, attempts = (
            (middle, high, granted) if len(granted) > most_granted else (low, middle, attempts)
        )
    return high

"""Made-up embeddings, for more people than there are recordings of."""

from pathlib import Path

import numpy as np

from depthgate.face.sighting import Sighting
from depthgate.lab.readings import Reading, SubjectReadings


def templates_of(judge, people, spread, seed=0):
    """People about one shared face. As in real faces, a few directions hold most of their differences."""
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(13, judge.centre.shape[1]))
    offsets = directions[0] + spread * rng.normal(size=(people, 12)) @ directions[1:] / np.sqrt(12)
    return (judge.centre + judge.deviation * offsets[:, None]).reshape(people, -1).astype(np.float32)


def look_alikes(judge, people, matching_pairs):
    """A crowd just narrow enough for that many pairs to match."""
    low, high = 0.0, 5.0
    for _ in range(14):
        templates = templates_of(judge, people, spread := (low + high) / 2)
        scores = judge.score(judge.shaped(templates)[:, None], templates)[np.triu_indices(people, 1)]
        low, high = (spread, high) if (scores > 0).sum() >= matching_pairs else (low, spread)
    return templates_of(judge, people, low)


def readings_of(judge, templates, frames=2, visits=1):
    rng = np.random.default_rng(1)

    def sighting(template):
        noise = 0.02 * judge.deviation * rng.standard_normal(judge.centre.shape, np.float32)
        return Sighting(embedding=judge.shaped(template) + noise, quality=1.0)

    return [
        SubjectReadings(
            f"p{row}",
            Reading(Path(f"p{row}/enroll"), [], (500, 500), template),
            [
                Reading(
                    Path(f"p{row}/visit-{visit}"), [sighting(template) for _ in range(frames)], (500, 500)
                )
                for visit in range(visits)
            ],
        )
        for row, template in enumerate(templates)
    ]

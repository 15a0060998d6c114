"""The enrolled people's templates, all from one model."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from depthgate.face.geometry import floats
from depthgate.face.views import TURNS_DEG
from depthgate.frame import Floats

SHORTLIST = 4


class Gallery:
    def __init__(self, people: Sequence[str], templates: Floats) -> None:
        self.people = people
        self.templates = templates  # one flat row for each person

    def __len__(self) -> int:
        return len(self.people)

    def __contains__(self, person: object) -> bool:
        return person in self._rows

    def template(self, person: str) -> Floats:
        return floats(self.templates[self._rows[person]])

    def nearest(self, embedding: Floats) -> list[int]:
        """The few rows worth scoring in full, found on the views' average."""
        if len(self) <= SHORTLIST:
            return list(range(len(self)))
        summaries, half_squares = self._summaries
        distances = half_squares - summaries @ embedding.mean(axis=0)
        return list(np.argpartition(distances, SHORTLIST)[:SHORTLIST].tolist())

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {person: row for row, person in enumerate(self.people)}

    @cached_property
    def _summaries(self) -> tuple[Floats, Floats]:
        summaries = self.templates.reshape(len(self), len(TURNS_DEG), -1).mean(axis=1)
        return summaries, np.vecdot(summaries, summaries) / 2

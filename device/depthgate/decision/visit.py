"""One attempt at the door: fuses its frames and decides as soon as the evidence allows.

An attempt has a fixed budget of frames, and an early grant needs a higher score than the last look
does. So standing there longer gives an impostor nothing, and the threshold is set through this code.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from depthgate.decision.gallery import Gallery
from depthgate.decision.judge import Judge, search_margin
from depthgate.face.sighting import Sighting
from depthgate.frame import Floats
from depthgate.reasons import Reason

MOST_FRAMES = 10
FEWEST_LIVE_FRAMES = 2  # one frame cannot show that a stream is not frozen
EARLY_MARGIN = 1.5  # divided by the number of frames fused
HOPELESS_SCORE, HOPELESS_AFTER = -3.5, 5
RIVAL_MARGIN = 0.5  # a search names nobody if a second person scores this close
FARTHEST_MOVE_MM = 200  # between usable frames of one person
MOST_SPOOFS = 3


@dataclass(frozen=True)
class Verdict:
    granted: bool
    reason: Reason
    person: str | None  # who was claimed, or whom a search found
    score: float | None  # above 0 is a match; never leaves the kiosk
    frames_used: int


@dataclass(frozen=True, eq=False)
class Visit:
    judge: Judge
    gallery: Gallery
    person: str | None  # None: search everyone
    verdict: Verdict | None = None
    fused: tuple[Sighting, ...] = ()  # the frames of whoever stands there now
    frames_used: int = 0  # never reset, so leaving and coming back buys no new frames
    problems: tuple[tuple[Reason, int], ...] = ()
    checksums: frozenset[int] = frozenset()

    def see(self, sighting: Sighting) -> "Visit":
        if self.verdict:
            return self
        if self._unknown:
            return replace(self, verdict=self.conclude())
        if sighting.problem:
            return self._note(sighting.problem)
        if sighting.live_checksum in self.checksums:
            return self._note(Reason.SPOOF)
        visit = replace(
            self,
            fused=(*self.fused, sighting) if self._continues(sighting) else (sighting,),
            frames_used=self.frames_used + 1,
            checksums=self.checksums
            | ({sighting.live_checksum} if sighting.live_checksum is not None else set()),
        )
        verdict, count = visit.conclude(), len(visit.fused)
        score = verdict.score or 0.0
        certain = verdict.granted and count >= FEWEST_LIVE_FRAMES and score > EARLY_MARGIN / count
        hopeless = count >= HOPELESS_AFTER and score < HOPELESS_SCORE
        return (
            replace(visit, verdict=verdict)
            if certain or hopeless or visit.frames_used >= MOST_FRAMES
            else visit
        )

    def conclude(self) -> Verdict:
        """The decision if no more frames come."""
        if self.verdict:
            return self.verdict
        if self._unknown:
            return self._denial(Reason.UNKNOWN_PERSON)
        if len(self.fused) < (FEWEST_LIVE_FRAMES if self.checksums else 1):
            return self._denial(self._excuse())
        if not len(self.gallery):
            return self._denial(Reason.NO_MATCH)
        person, score = self._best_match(_fuse(self.fused))
        if not score > 0:
            return replace(self._denial(Reason.NO_MATCH), score=score)
        return Verdict(True, Reason.MATCH, person, score, self.frames_used)

    @property
    def _unknown(self) -> bool:
        return self.person is not None and self.person not in self.gallery

    def _best_match(self, embedding: Floats) -> tuple[str, float]:
        if self.person is not None:
            return self.person, float(self.judge.score(embedding, self.gallery.template(self.person)))
        rows = self.gallery.nearest(embedding)
        scores = self.judge.score(embedding, self.gallery.templates[rows]) - search_margin(len(self.gallery))
        (best, row), *rivals = sorted(zip(scores.tolist(), rows, strict=True), reverse=True)
        return self.gallery.people[row], min(
            [best, *(best - rival - RIVAL_MARGIN for rival, _ in rivals if rival > 0)]
        )

    def _continues(self, sighting: Sighting) -> bool:
        if not self.fused:
            return False
        before_mm, now_mm = self.fused[-1].nose_mm, sighting.nose_mm
        if before_mm and now_mm and math.dist(before_mm, now_mm) > FARTHEST_MOVE_MM:
            return False
        return self.judge.could_be_one_person(_fuse(self.fused), _fuse((sighting,)))

    def _note(self, problem: Reason) -> "Visit":
        """After anything worse than a poor frame, the next face may be someone else's."""
        problems = Counter(dict(self.problems)) + Counter([problem])
        visit = replace(
            self, problems=tuple(problems.items()), fused=self.fused if problem is Reason.POOR_QUALITY else ()
        )
        return (
            replace(visit, verdict=visit._denial(problem)) if problems[Reason.SPOOF] >= MOST_SPOOFS else visit
        )

    def _excuse(self) -> Reason:
        """Why there is no face to judge."""
        if self.frames_used > FEWEST_LIVE_FRAMES:
            return Reason.NO_MATCH  # ducking out of a failing attempt must still count toward a lockout
        with_a_face = [(count, problem) for problem, count in self.problems if problem is not Reason.NO_FACE]
        return max(with_a_face)[1] if with_a_face else Reason.POOR_QUALITY if self.fused else Reason.NO_FACE

    def _denial(self, reason: Reason) -> Verdict:
        return Verdict(False, reason, self.person, None, self.frames_used)


def _fuse(sightings: tuple[Sighting, ...]) -> Floats:
    weighted = [s.embedding * s.quality for s in sightings if s.embedding is not None]
    return sum(weighted[1:], weighted[0]) / sum(s.quality for s in sightings)


def decide(judge: Judge, gallery: Gallery, person: str | None, sightings: Iterable[Sighting]) -> Verdict:
    """A whole visit. It stops reading once it has decided."""
    visit = Visit(judge, gallery, person)
    for sighting in sightings:
        if (visit := visit.see(sighting)).verdict:
            break
    return visit.conclude()

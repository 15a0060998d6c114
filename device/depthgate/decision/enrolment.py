"""Turns a recording's faces into an enrolment, or says why it cannot."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from depthgate.decision.gallery import Gallery
from depthgate.decision.judge import Judge
from depthgate.errors import Refusal
from depthgate.face.reader import FaceReader
from depthgate.face.sighting import Sighting
from depthgate.face.surface import pack
from depthgate.frame import Floats
from depthgate.reasons import Reason

FEWEST_FRAMES, MOST_FRAMES = 3, 24
TWO_PEOPLE_SCORE = -1.7  # between two parts of a recording


@dataclass(frozen=True, eq=False)
class Enrolment:
    surfaces: bytes  # what the store keeps
    template: Floats  # what the current model makes of them


def enrol(reader: FaceReader, judge: Judge, sightings: Iterable[Sighting]) -> Enrolment:
    """Keeps frames spread evenly over a recording of any length."""
    kept: list[Sighting] = []
    problems: Counter[Reason] = Counter()
    hints: Counter[str] = Counter()
    usable, every = 0, 1
    for sighting in sightings:
        if sighting.problem:
            problems[sighting.problem] += 1
            hints.update([sighting.hint] if sighting.hint else [])
            continue
        if usable % every == 0:
            kept.append(sighting)
        if len(kept) > MOST_FRAMES:
            kept, every = kept[::2], every * 2
        usable += 1

    frames = usable + problems.total()
    if problems[Reason.MULTIPLE_FACES] > frames / 50:
        raise Refusal("not enrolled (multiple_faces): more than one person is at the sensor")
    checksums = [s.live_checksum for s in kept if s.live_checksum is not None]
    if problems[Reason.SPOOF] > usable / 4 or len(set(checksums)) < len(checksums) / 2:
        raise Refusal("not enrolled (spoof): this is not the shape of a face, or the stream is frozen")
    if usable < (needed := max(1, min(FEWEST_FRAMES, frames))):
        reason = Reason.POOR_QUALITY if hints or usable else Reason.NO_FACE
        advice = "".join(f"; {hint}" for hint, _ in hints.most_common(1))
        raise Refusal(
            f"not enrolled ({reason}): {usable} of {frames} frames are usable, and it takes {needed}{advice}"
        )

    embeddings = np.stack([s.embedding for s in kept if s.embedding is not None])
    typical = np.median(embeddings, axis=0)
    own = [judge.could_be_one_person(embedding, typical) for embedding in embeddings]
    if sum(own) < 0.7 * len(own) or _two_people(judge, embeddings):
        raise Refusal("not enrolled (multiple_faces): the frames show more than one person")
    surfaces = pack([s.surface for s, is_own in zip(kept, own, strict=True) if is_own and s.surface])
    return Enrolment(surfaces, reader.template(surfaces))


def _two_people(judge: Judge, embeddings: Floats) -> bool:
    """Splits the frames where they differ most, and compares the parts."""
    flat = embeddings.reshape(len(embeddings), -1)
    side = np.linalg.svd(flat - flat.mean(axis=0), full_matrices=False)[0][:, 0] > 0
    if min(side.sum(), (~side).sum()) < FEWEST_FRAMES:  # a grimace or two, which are dropped as outliers
        return False
    return bool(
        judge.score(embeddings[side].mean(axis=0), flat[~side].mean(axis=0)) + judge.margin < TWO_PEOPLE_SCORE
    )


def already_enrolled_as(judge: Judge, gallery: Gallery, template: Floats, besides: str) -> str | None:
    """Someone else whom this face would pass for."""
    embedding = judge.shaped(template)
    others = [row for row in gallery.nearest(embedding) if gallery.people[row] != besides]
    score, row = max(
        ((float(judge.score(embedding, gallery.templates[row])), row) for row in others), default=(0, 0)
    )
    return gallery.people[row] if score > 0 else None

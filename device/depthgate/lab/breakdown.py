"""Where an evaluation's errors fall: by pose, by distance and by person."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from depthgate.face.sighting import Sighting
from depthgate.lab.bounds import Rate, rate_by_people
from depthgate.lab.evaluation import Evaluation
from depthgate.lab.summary import NOSE_TOLERANCE_MM
from depthgate.lab.trials import Case, FrameTrial


@dataclass(frozen=True)
class Band:
    """The single frames in one range of an angle or of distance."""

    name: str
    frames: int
    unusable: int
    rejected: Rate  # of the usable: under the threshold against their own enrolment
    impostor_matches: int


@dataclass(frozen=True)
class PersonErrors:
    name: str
    visits: int
    denied: int
    passed_as_others: int
    others_passed: int
    unusable_frames: int
    nose_misses: int


def bands(evaluation: Evaluation) -> dict[str, list[Band]]:
    """Frames in which no face was found have no pose, and are left out."""
    measures: dict[str, tuple[int, Callable[[Sighting], float | None]]] = {
        "Yaw, degrees (positive: to the picture's right)": (10, lambda s: s.pose and s.pose.yaw_deg),
        "Pitch, degrees (positive: chin up)": (10, lambda s: s.pose and s.pose.pitch_deg),
        "Distance, mm": (100, lambda s: s.nose_mm and s.nose_mm[2]),
    }
    result = {}
    for title, (step, measure) in measures.items():
        grouped = defaultdict(list)
        for frame in evaluation.frames:
            if (value := measure(frame.sighting)) is not None:
                grouped[math.floor(value / step) * step].append(frame)
        result[title] = [_band(f"{start} to {start + step}", grouped[start]) for start in sorted(grouped)]
    return result


def _band(name: str, frames: list[FrameTrial]) -> Band:
    scored = [frame for frame in frames if math.isfinite(frame.score)]
    return Band(
        name,
        len(frames),
        sum(not frame.sighting.usable for frame in frames),
        rate_by_people([frame.score <= 0 for frame in scored], [frame.visitor for frame in scored]),
        sum(int((frame.others.scores > 0).sum()) for frame in frames if frame.others),
    )


def by_person(evaluation: Evaluation) -> list[PersonErrors]:
    """With each person enrolled alone. The worst come first."""
    denied = Counter(a.visitor for a in evaluation.attempts if a.case is Case.ALONE and not a.right)
    false_accepts = evaluation.false_accepts(Case.ALONE)
    passed = Counter(visit.visitor for visit, _, _ in false_accepts)
    passed_for = Counter(name for _, name, _ in false_accepts)
    unusable = Counter(frame.visitor for frame in evaluation.frames if not frame.sighting.usable)
    rows = [
        PersonErrors(
            name := subject.name,
            len(subject.visits),
            denied[name],
            passed[name],
            passed_for[name],
            unusable[name],
            sum(error_mm > NOSE_TOLERANCE_MM for error_mm in evaluation.nose_errors_mm.get(name, [])),
        )
        for subject in evaluation.subjects
    ]
    return sorted(rows, key=lambda row: (-row.passed_as_others - row.others_passed, -row.denied))

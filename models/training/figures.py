"""Measures the model card's simulated figures, on people that no training or threshold has seen."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from depthgate.decision.gallery import Gallery
from depthgate.decision.judge import SECURITY_MARGINS, Judge
from depthgate.decision.visit import MOST_FRAMES, decide
from depthgate.face.reader import FaceReader
from depthgate.lab.parallel import parallel_map
from simulator.attacks import ATTACKS, film_attack
from simulator.scenes import Habits, visit_path
from simulator.sensors import SENSORS
from training.attempts import Attempt, genuine, impostors, margin_for
from training.judge import pair_inputs
from training.trials import Embedded, Studio, embedded_groups

NARROW_GROUPS, STEREO_GROUPS, CHANGED_GROUPS = 50, 31, 6
GALLERY = 1000
ATTACKS_OF_EACH_KIND, VICTIMS = 1000, 100


def _share(count: int, of: int) -> str:
    return f"{count:,} of {of:,} ({count / of:.3%})"


def _refused(judge: Judge, attempts: list[Attempt], margin: float = 0) -> str:
    return _share(sum(not attempt.granted(judge, margin) for attempt in attempts), len(attempts))


def _narrow(judge: Judge, groups: list[list[Embedded]]) -> Iterator[str]:
    pairs = sum(len(group) * (len(group) - 1) for group in groups)
    near = [attempt for group in groups for attempt in impostors(judge, group, above=0)]
    own = [attempt for group in groups for attempt in genuine(group)]
    for security, margin in SECURITY_MARGINS.items():
        granted = sum(attempt.granted(judge, margin) for attempt in near)
        yield f"narrow, {security}: impostors granted {_share(granted, pairs)}"
        yield f"narrow, {security}: owners refused {_refused(judge, own, margin)}"


def _fusions(judge: Judge, groups: list[list[Embedded]], network: str) -> Iterator[str]:
    """Whole visits without early stopping, each fusion at its own threshold."""
    inputs = [pair_inputs(group, judge.centre, judge.deviation) for group in groups]
    own = np.concatenate([pairs[np.eye(len(pairs), dtype=bool)] for pairs in inputs])
    others = np.concatenate([pairs[~np.eye(len(pairs), dtype=bool)] for pairs in inputs])
    fusions = {
        "SVM": (judge.svm(own), judge.svm(others)),
        "mean MahCos": (own[:, :-1].mean(axis=1), others[:, :-1].mean(axis=1)),
        "distance alone": (own[:, -1], others[:, -1]),
    }
    for name, (owners, strangers) in fusions.items():
        refused = int(np.sum(owners <= np.quantile(strangers, 1 - 1e-4)))
        yield f"narrow, {network}, {name}: owners refused at 1 in 10,000: {_share(refused, len(owners))}"


def _stereo(judge: Judge, people: list[Embedded]) -> Iterator[str]:
    pairs = len(people) * (len(people) - 1)
    near, own = impostors(judge, people, above=-2), genuine(people)
    yield f"stereo, standard: impostors granted {_share(sum(a.granted(judge) for a in near), pairs)}"
    yield f"stereo, standard: owners refused {_refused(judge, own)}"
    margin = margin_for(judge, near, pairs / 1e6, -2, 4)
    yield f"stereo, at 1 in 1,000,000 (margin {margin:.2f}): owners refused {_refused(judge, own, margin)}"

    enrolled, strangers = people[:GALLERY], people[GALLERY:]
    gallery = Gallery([str(row) for row in range(GALLERY)], np.stack([p.template for p in enrolled]))
    names = [decide(judge, gallery, None, person.visits["everyday"]).person for person in people]
    right = sum(name == own_name for name, own_name in zip(names, gallery.people, strict=False))
    named = sum(name is not None for name in names[:GALLERY])
    yield f"identify: named rightly {_share(right, GALLERY)}, wrongly {named - right}"
    yield f"identify: strangers named {_share(sum(n is not None for n in names[GALLERY:]), len(strangers))}"


def _attacks(studio: Studio, judge: Judge) -> Iterator[str]:
    def attack(victim: int) -> Counter[tuple[str, str]]:
        rng = np.random.default_rng([11, victim])
        head_mm, habits = studio.heads.person(rng), Habits(yaw_deg=15, pitch_deg=10)
        sensor = SENSORS[("d415", "d435", "structured", "tof")[victim % 4]].varied(rng)
        enrolment = studio.trial(head_mm, (sensor, replace(habits, expression=0.2)), {}, rng).enrolment
        template = studio.reader.embed([s.surface for s in enrolment if s.surface]).mean(axis=0).ravel()
        outcomes: Counter[tuple[str, str]] = Counter()
        for kind in ATTACKS * (ATTACKS_OF_EACH_KIND // VICTIMS):
            frames = film_attack(
                kind, studio.heads, head_mm, sensor, visit_path(habits, MOST_FRAMES, rng), rng
            )
            sightings = [studio.reader.read(frame) for frame in frames]
            # A matcher forced to accept grants any attempt that has one usable frame.
            outcomes[kind, "usable"] += any(sighting.usable for sighting in sightings)
            outcomes[kind, "granted"] += Attempt(sightings, template).granted(judge)
        return outcomes

    outcomes = sum(parallel_map(attack, range(VICTIMS), "victims"), Counter[tuple[str, str]]())
    for kind in ATTACKS:
        passed = _share(outcomes[kind, "usable"], ATTACKS_OF_EACH_KIND)
        yield f"{kind}: passed the shape checks {passed}; granted {outcomes[kind, 'granted']}"


def figures(studio: Studio, judge: Judge, build: Path) -> Iterator[str]:
    cache = build / "trials"
    narrow = embedded_groups(studio.reader, studio.narrow, 1, NARROW_GROUPS, cache)
    yield from _narrow(judge, narrow)
    yield from _fusions(judge, narrow, "int8")
    if (float_model := build / "alexnet_float.onnx").exists():  # only training leaves one
        in_float = embedded_groups(FaceReader(network=float_model), studio.narrow, 1, NARROW_GROUPS, cache)
        yield from _fusions(judge, in_float, "float")

    people = [
        p for group in embedded_groups(studio.reader, studio.stereo, 2, STEREO_GROUPS, cache) for p in group
    ]
    yield f"stereo: enrolled {_share(len(people), 100 * STEREO_GROUPS)}"
    yield from _stereo(judge, people)

    people = [
        p for group in embedded_groups(studio.reader, studio.changed, 3, CHANGED_GROUPS, cache) for p in group
    ]
    for condition in people[0].visits:
        yield f"{condition}: owners refused {_refused(judge, genuine(people, condition))}"
    yield from _attacks(studio, judge)

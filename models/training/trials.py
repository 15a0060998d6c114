"""Simulated people who enrol and visit, seen through the kiosk's own reader."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from depthgate.decision.enrolment import FEWEST_FRAMES
from depthgate.decision.visit import MOST_FRAMES
from depthgate.face.geometry import Placement
from depthgate.face.reader import FaceReader
from depthgate.face.sighting import Sighting
from depthgate.face.surface import pack
from depthgate.frame import Floats
from depthgate.lab.parallel import parallel_map
from simulator.heads import Heads
from simulator.looks import Look
from simulator.scenes import Habits, enrolment_path, film, visit_path
from simulator.sensors import SENSORS, Sensor
from training.face_data import any_sensor

ENROLMENT_FRAMES = 8
NARROW_GROUP = 48
NARROW_OFFSET, NARROW_SPREAD = 0.8, 0.7
AT_THE_DESK = Habits(distance_mm=(450, 650), expression=0.25)


@dataclass(frozen=True, eq=False)
class Trial:
    """Holds surfaces, not embeddings, so one rendering serves every network."""

    enrolment: list[Sighting]
    visits: dict[str, list[Sighting]]  # by condition


@dataclass(frozen=True, eq=False)
class Embedded:
    template: Floats
    visits: dict[str, list[Sighting]]


Group = list[Trial]
Setting = tuple[Sensor, Habits]


@dataclass(frozen=True)
class Studio:
    heads: Heads
    reader: FaceReader

    def trial(self, head_mm: Floats, desk: Setting, doors: dict[str, Setting], rng: Generator) -> Trial:
        def seen(setting: Setting, path: Callable[..., list[Placement]], frames: int) -> list[Sighting]:
            sensor, habits = setting
            filmed = film(self.heads, head_mm, sensor, habits, path(habits, frames, rng), rng)
            return [self.reader.examine(frame) for frame in filmed]

        enrolment = [s for s in seen(desk, enrolment_path, ENROLMENT_FRAMES) if s.usable]
        return Trial(enrolment, {name: seen(door, visit_path, MOST_FRAMES) for name, door in doors.items()})

    def narrow(self, rng: Generator) -> Group:
        """One site: people who resemble each other, before one sensor with its own faults. Some
        visits are stills of strong expressions, as an impostor who pulls faces would give."""
        population = self.heads.population(rng, NARROW_OFFSET, NARROW_SPREAD)
        sensor, habits = any_sensor(rng)
        habits = replace(habits, yaw_deg=30, pitch_deg=20, expression=0.5)
        grimaces = replace(habits, expression=1.0, stills=True)
        return [
            self.trial(
                self.heads.person(rng, population),
                (sensor, grimaces if index % 4 == 0 else habits),
                {"everyday": (sensor, grimaces if index % 3 == 0 else habits)},
                rng,
            )
            for index in range(NARROW_GROUP)
        ]

    def stereo(self, rng: Generator) -> Group:
        """A hundred people from the whole population, half on each kind of RealSense."""
        sensors = [SENSORS[kind].varied(rng) for kind in ("d415", "d435") for _ in range(50)]
        return [
            self.trial(self.heads.person(rng), (s, AT_THE_DESK), {"everyday": (s, Habits())}, rng)
            for s in sensors
        ]

    def changed(self, rng: Generator) -> Group:
        """Fifty people who come back to another kind of sensor, or looking different."""
        group = []
        for _ in range(50):
            kinds = rng.permutation(["d415", "d435", "structured", "tof"])
            first, second = (SENSORS[kind].varied(rng) for kind in kinds[:2])
            doors = {
                name: (first, Habits(look=Look(**{name: True}))) for name in ("glasses", "cap", "fringe")
            }
            doors["another sensor"] = (second, Habits())
            group.append(self.trial(self.heads.person(rng), (first, AT_THE_DESK), doors, rng))
        return group


def embedded_groups(
    reader: FaceReader, make: Callable[[Generator], Group], seed: int, count: int, cache: Path
) -> list[list[Embedded]]:
    """The cache is this build's own scratch data, and is never shipped."""
    cache.mkdir(parents=True, exist_ok=True)

    def group(index: int) -> list[Embedded]:
        path = cache / f"{make.__name__}-{seed}-{index}.pickle"
        if not path.exists():
            path.with_suffix(".new").write_bytes(pickle.dumps(make(np.random.default_rng([7, seed, index]))))
            path.with_suffix(".new").replace(path)
        return _embed(reader, pickle.loads(path.read_bytes()))

    return list(parallel_map(group, range(count), f"{make.__name__} groups"))


def _embed(reader: FaceReader, group: Group) -> list[Embedded]:
    """People with too few usable frames to enrol are left out; callers report how many remain."""

    def with_embeddings(sightings: list[Sighting]) -> list[Sighting]:
        return [
            replace(
                s, surface=None, embedding=reader.embed([s.surface])[0] if s.usable and s.surface else None
            )
            for s in sightings
        ]

    return [
        Embedded(
            reader.template(pack([s.surface for s in trial.enrolment if s.surface])),
            {name: with_embeddings(visit) for name, visit in trial.visits.items()},
        )
        for trial in group
        if len(trial.enrolment) >= FEWEST_FRAMES
    ]

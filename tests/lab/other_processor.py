"""Compares the door's decisions here with those of a Python on another processor, such as an emulated one.

    python tests/lab/other_processor.py DATASET VISITS_EACH PYTHON_COMMAND...

People are enrolled here and visit there, as when a backup moves to a different board.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from depthgate.capture.recordings import open_recording
from depthgate.decision.enrolment import enrol
from depthgate.decision.gallery import Gallery
from depthgate.decision.judge import Judge
from depthgate.decision.visit import decide
from depthgate.errors import Refusal
from depthgate.face.reader import FaceReader
from depthgate.face.views import VIEW_SHAPE
from depthgate.lab.dataset import find_subjects

SOURCES = os.pathsep.join(str(Path(__file__).resolve().parents[2] / name) for name in ("device", "models"))


def verdicts(templates, visits):
    """Each visit under each name, and in a search."""
    reader, judge, results = FaceReader(), Judge.shipped(), []
    gallery = Gallery(list(templates), np.array(list(templates.values()), np.float32))
    for visit in visits:
        sightings = [reader.read(frame) for frame in open_recording(Path(visit))]
        results += [vars(decide(judge, gallery, claim, sightings)) for claim in (*templates, None)]
    return results


def network_outputs():
    """For inputs that swing over the whole range, which would bring out any saturation."""
    views = np.random.default_rng(0).uniform(-3, 3, (4, *VIEW_SHAPE)).astype(np.float32)
    return FaceReader().network(views).tolist()


def compare(subjects, visits_each, python):
    reader, judge = FaceReader(), Judge.shipped()
    enrolments = {}
    for subject in subjects:
        with suppress(Refusal):  # they still visit, as strangers
            enrolments[subject.name] = enrol(
                reader, judge, map(reader.read, open_recording(subject.enrolment))
            )
    job = {
        "templates": {name: enrolment.template.tolist() for name, enrolment in enrolments.items()},
        "visits": [str(visit) for subject in subjects for visit in subject.visits[:visits_each]],
    }
    environment = os.environ | {"PYTHONPATH": SOURCES}
    there = subprocess.check_output([*python, __file__], input=json.dumps(job), text=True, env=environment)
    verdicts_there, outputs_there = json.loads(there)
    pairs = list(zip(verdicts(**job), verdicts_there, strict=True))
    return {
        "network_outputs_equal": float(np.isclose(network_outputs(), outputs_there, atol=1e-5).mean()),
        "decisions": len(pairs),
        "granted": sum(here["granted"] for here, _ in pairs),
        "differ": sum((a["reason"], a["person"]) != (b["reason"], b["person"]) for a, b in pairs),
        "largest_score_gap": max(
            abs((a["score"] or 0) - (b["score"] or 0))
            for a, b in pairs
            if a["frames_used"] == b["frames_used"]
        ),
    }


if __name__ == "__main__":
    if not sys.argv[1:]:  # on the other processor
        print(json.dumps([verdicts(**json.load(sys.stdin)), network_outputs()]))
    else:
        result = compare(find_subjects(Path(sys.argv[1])), int(sys.argv[2]), sys.argv[3:])
        print(json.dumps(result))
        sys.exit(bool(result["differ"]))

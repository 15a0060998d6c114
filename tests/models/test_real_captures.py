"""The regression gate on real sensors. No shipped model is trained on these captures."""

import json
from dataclasses import replace

import numpy as np
import pytest

from depthgate.capture.recordings import open_recording
from depthgate.decision.enrolment import enrol
from depthgate.decision.gallery import Gallery
from depthgate.decision.judge import Judge
from depthgate.decision.visit import decide
from depthgate.errors import Refusal
from depthgate.face.geometry import rotation_about
from depthgate.face.reader import FaceReader
from depthgate.reasons import Hint, Reason

JUDGE, READER = Judge.shipped(), FaceReader()


def test_real_faces_open_for_their_owners_and_for_no_stranger(depthgate, shared_data):
    figures = json.loads(depthgate("evaluate", shared_data / "real-faces", "--json").stdout)
    assert not figures["not_enrolled"]
    for case, least in (("alone", 0.90), ("everyone", 0.90)):
        assert (figures[case]["impostors_granted"]["count"], figures[case]["impostors_granted"]["of"]) == (
            0,
            660,
        )
        assert figures[case]["genuine_granted"]["rate"] >= least
    assert figures["identify"]["strangers_named"]["count"] == 0
    assert figures["nose_tip"]["within_15_mm"]["rate"] >= 0.995
    assert figures["single_frames"]["rank1"]["rate"] >= 0.99
    assert figures["single_frames"]["equal_error_rate"]["rate"] <= 0.015
    assert "spoof" not in figures["single_frames"]["unusable_because"]


@pytest.mark.parametrize(
    ("scene", "problem", "hint"),
    [
        ("boxes", Reason.NO_FACE, None),
        ("d435-room.bag", Reason.NO_FACE, None),
        ("far", Reason.POOR_QUALITY, Hint.COME_CLOSER),
        ("profile", Reason.POOR_QUALITY, Hint.FACE_THE_SENSOR),
    ],
)
def test_real_scenes(shared_data, scene, problem, hint):
    sightings = map(READER.read, open_recording(shared_data / "real-scenes" / scene))
    assert {(sighting.problem, sighting.hint) for sighting in sightings} == {(problem, hint)}


def aside_before_a_wall(frame):
    """What the same sensor would see if it were turned by 20 degrees, with a wall behind."""
    camera = frame.camera
    v, u = np.indices(frame.depth.shape)
    rays = np.dstack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones(u.shape)])
    x, y, z = (rays @ rotation_about([0.1, 0.35, 0])).transpose(2, 0, 1)
    rows = np.rint(y / z * camera.fy + camera.cy).clip(0, camera.height - 1).astype(int)
    columns = np.rint(x / z * camera.fx + camera.cx).clip(0, camera.width - 1).astype(int)
    depth = frame.depth[rows, columns] / z
    return replace(frame, depth=np.rint(np.where(depth > 0, depth, 1400)).astype(np.uint16))


def test_real_faces_pass_off_centre_and_before_a_wall(shared_data):
    granted = []
    for person in sorted((shared_data / "real-faces").glob("person-*")):
        template = enrol(READER, JUDGE, map(READER.read, open_recording(person / "enroll"))).template
        frames = map(aside_before_a_wall, open_recording(person / "visit-2"))
        granted.append(decide(JUDGE, Gallery(["me"], template[None]), "me", map(READER.read, frames)).granted)
    assert sum(granted) >= len(granted) - 1 >= 10


def test_no_two_real_people_enrol_as_one(shared_data):
    people = sorted((shared_data / "real-faces").glob("person-*"))
    seen = [[READER.read(frame) for frame in open_recording(person / "enroll")] for person in people]
    for index, first in enumerate(seen):
        for second in seen[:index]:
            with pytest.raises(Refusal, match="more than one person"):
                enrol(READER, JUDGE, first + second)

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthgate.capture.recordings import open_recording
from depthgate.decision.enrolment import MOST_FRAMES as MOST_ENROLMENT_FRAMES
from depthgate.decision.enrolment import already_enrolled_as, enrol
from depthgate.decision.gallery import Gallery
from depthgate.decision.judge import Judge
from depthgate.decision.visit import MOST_FRAMES, Visit, decide
from depthgate.errors import DepthgateError, Refusal
from depthgate.face.reader import FaceReader
from depthgate.face.sighting import Sighting
from depthgate.face.surface import unpack
from depthgate.reasons import Reason

JUDGE, READER = Judge.shipped(), FaceReader()
NOBODY = Sighting(Reason.NO_FACE)


@pytest.fixture(scope="module")
def seen(demo):
    folders = [*demo.glob("people/*/*"), *demo.glob("scenes/*")]
    return {f"{f.parent.name}/{f.name}": [READER.read(frame) for frame in open_recording(f)] for f in folders}


@pytest.fixture(scope="module")
def gallery(seen):
    people = ["ada", "ben", "cleo"]
    return Gallery(people, np.stack([enrol(READER, JUDGE, seen[f"{p}/enroll"]).template for p in people]))


def live(sightings):
    return [replace(sighting, live_checksum=index) for index, sighting in enumerate(sightings)]


def scoring(score, gallery, sighting):
    """A frame of ada's, moved toward ben until it has that score."""
    ada, ben = (JUDGE.shaped(gallery.template(person)) for person in ("ada", "ben"))
    blends = ada + np.linspace(0, 1, 2000, dtype=np.float32)[:, None, None] * (ben - ada)
    nearest = np.abs(JUDGE.score(blends, gallery.template("ada")) - score).argmin()
    return replace(sighting, embedding=blends[nearest])


def test_the_owner_is_granted_early_and_nobody_else_is(seen, gallery):
    verdict = decide(JUDGE, gallery, "ada", seen["ada/visit-1"])
    assert (verdict.granted, verdict.reason, verdict.frames_used) == (True, Reason.MATCH, 2)
    for other in ("ben/visit-1", "cleo/visit-2", "scenes/stranger"):
        assert decide(JUDGE, gallery, "ada", seen[other]).reason is Reason.NO_MATCH
    assert decide(JUDGE, gallery, "nobody", seen["ada/visit-1"]).reason is Reason.UNKNOWN_PERSON


def test_a_marginal_face_needs_the_whole_attempt_and_fails_high_security(seen, gallery):
    frames = [scoring(0.08, gallery, seen["ada/visit-1"][0])] * 30
    verdict = decide(JUDGE, gallery, "ada", frames)
    assert (verdict.granted, verdict.frames_used) == (True, MOST_FRAMES)
    assert not decide(Judge.shipped("high"), gallery, "ada", frames).granted


def test_leaving_and_coming_back_buys_no_more_frames(seen, gallery):
    tries = [*seen["scenes/stranger"][:2], NOBODY] * MOST_FRAMES
    verdict = decide(JUDGE, gallery, "ada", tries + seen["ada/visit-1"])
    assert (verdict.reason, verdict.frames_used) == (Reason.NO_MATCH, MOST_FRAMES)


@pytest.mark.parametrize("between", [[], [NOBODY], [Sighting(Reason.POOR_QUALITY)]])
def test_one_persons_frame_is_not_passed_on_to_the_next(seen, gallery, between):
    visit = Visit(JUDGE, gallery, "ada")
    for sighting in [seen["ada/visit-1"][0], *between, seen["scenes/stranger"][0]]:
        visit = visit.see(sighting)
    assert visit.fused == (seen["scenes/stranger"][0],)
    assert not visit.conclude().granted


def test_someone_who_has_walked_away_is_not_granted(seen, gallery):
    assert decide(JUDGE, gallery, "ada", [seen["ada/visit-1"][0], NOBODY]).reason is Reason.NO_FACE


def test_a_better_frame_counts_for_more(seen, gallery):
    good, poor = (scoring(score, gallery, seen["ada/visit-1"][0]) for score in (0.6, -1))
    assert decide(JUDGE, gallery, "ada", [replace(good, quality=0.9), replace(poor, quality=0.1)]).granted
    assert not decide(JUDGE, gallery, "ada", [replace(good, quality=0.1), replace(poor, quality=0.9)]).granted


def test_a_frozen_live_stream_is_a_spoof(demo, seen, gallery):
    frame = replace(next(open_recording(demo / "people/ada/visit-1")), live=True)
    frozen = [READER.read(replace(frame, captured_s=index / 30)) for index in range(6)]
    assert decide(JUDGE, gallery, "ada", frozen).reason is Reason.SPOOF
    assert not any(decide(JUDGE, gallery, "ada", frozen[:count]).granted for count in range(6))
    assert decide(JUDGE, gallery, "ada", live(seen["ada/visit-1"])).granted
    with pytest.raises(Refusal, match="spoof"):
        enrol(READER, JUDGE, frozen)


@given(data=st.data())
def test_no_mix_of_other_peoples_frames_opens_the_door(seen, gallery, data):
    others = [
        s for name, some in seen.items() if not name.startswith("ada") and "queue" not in name for s in some
    ]
    assert not decide(
        JUDGE, gallery, "ada", data.draw(st.lists(st.sampled_from(others), max_size=30))
    ).granted


def test_a_search_names_the_owner_and_no_stranger(seen, gallery):
    assert decide(JUDGE, gallery, None, seen["ben/visit-1"]).person == "ben"
    assert decide(JUDGE, gallery, None, seen["scenes/stranger"]).person is None
    assert not decide(JUDGE, Gallery([], np.empty((0, 0), np.float32)), None, seen["ben/visit-1"]).granted


def test_a_search_tightens_as_the_gallery_grows(seen, gallery):
    frames = [scoring(0.8, gallery, seen["ada/visit-1"][0])] * 6
    templates = np.vstack([gallery.templates, np.tile(gallery.template("cleo"), (1000, 1))])
    crowd = Gallery([*gallery.people, *map(str, range(1000))], templates)
    assert decide(JUDGE, gallery, None, frames).person == "ada"
    assert decide(JUDGE, crowd, None, frames).person is None
    assert decide(JUDGE, crowd, None, seen["ada/visit-1"]).person == "ada"


def test_a_search_names_neither_of_two_twins(seen, gallery):
    twins = Gallery(["ada", "twin"], np.tile(gallery.template("ada"), (2, 1)))
    assert decide(JUDGE, twins, None, seen["ada/visit-1"]).person is None


def test_a_calibration_cannot_loosen():
    with pytest.raises(DepthgateError, match="only tighten"):
        Judge.shipped(tighten=-0.1)


@pytest.mark.parametrize(
    ("recordings", "reason"),
    [
        (["scenes/far"], "poor_quality.*come_closer"),
        (["scenes/empty"], "no_face"),
        (["scenes/mask"], "spoof"),
        (["ada/enroll", "scenes/two-faces"], "multiple_faces"),
        (["ada/enroll", "ben/enroll"], "more than one person"),
        (["ada/enroll", "ada/visit-1", "ben/visit-1"], "more than one person"),
    ],
)
def test_enrolment_says_why_it_refuses(seen, recordings, reason):
    with pytest.raises(Refusal, match=reason):
        enrol(READER, JUDGE, [sighting for name in recordings for sighting in seen[name]])


def test_a_long_enrolment_keeps_few_surfaces_and_they_rebuild_its_template(seen):
    enrolment = enrol(READER, JUDGE, seen["ada/enroll"] * 100)
    assert MOST_ENROLMENT_FRAMES / 2 <= len(unpack(enrolment.surfaces)) <= MOST_ENROLMENT_FRAMES
    assert np.array_equal(READER.template(enrolment.surfaces), enrolment.template)


def test_a_face_already_enrolled_under_another_name_is_found(seen, gallery):
    again = enrol(READER, JUDGE, seen["ada/visit-1"]).template
    assert already_enrolled_as(JUDGE, gallery, again, besides="someone new") == "ada"
    assert already_enrolled_as(JUDGE, gallery, again, besides="ada") is None

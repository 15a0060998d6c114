"""A guided enrolment: a few poses, a test on fresh frames, and only then the store."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from depthgate.decision.enrolment import already_enrolled_as, enrol
from depthgate.decision.gallery import Gallery
from depthgate.decision.judge import Judge
from depthgate.decision.visit import decide
from depthgate.errors import Refusal
from depthgate.face.reader import FaceReader
from depthgate.face.sighting import Sighting
from depthgate.frame import Frame
from depthgate.people.gallery import LiveGallery
from depthgate.people.record import checked_consent
from depthgate.people.store import Store
from depthgate.web.display import Display
from depthgate.web.guide import Guide
from depthgate.web.site import Site

LONGEST_S = 40.0  # from the start, the wait for a face included
TEST_S = 3.0
FRAME_GAP_S = 0.08  # neighbouring frames add little, and the kiosk needs its share of the processor
_POSES_SHARE = 0.85  # of the progress bar

# Is told what to show. It may raise, to call the enrolment off.
Report = Callable[[Display, Frame | None], None]


def enrol_live(site: Site, person_id: str, actor: str, report: Report) -> str | None:
    """Gives anyone else whom the face would pass for. After a Refusal, an earlier enrolment still stands."""
    consent, reader = checked_consent(site.consent), FaceReader()
    with Store.open(site.state) as store:
        person_id = store.people.require(person_id).id
        judge = Judge.shipped(site.security, store.tighten(reader.model_id))
        with closing(site.open_feed()) as feed:
            enrolment = enrol(reader, judge, _poses(reader, feed.frames(LONGEST_S, live_only=True), report))
            feed.take()  # it waited through the work above; the test gets only frames taken after it
            gallery = Gallery([person_id], enrolment.template[None])
            verdict = decide(
                judge, gallery, person_id, _test(reader, feed.frames(TEST_S, live_only=True), report)
            )
        if not verdict.granted:
            raise Refusal(f"the test verification failed ({verdict.reason.replace('_', ' ')}): try again")
        everyone = LiveGallery(store, reader).current()
        twin = already_enrolled_as(judge, everyone, enrolment.template, besides=person_id)
        report(Display("enrol", "enrol_test", progress=1), None)
        with store.tables.db.writing():
            store.people.require(person_id)  # they may have been removed meanwhile
            store.faces.enrol(
                person_id,
                enrolment.surfaces,
                enrolment.template,
                reader.model_id,
                consent=consent,
                actor=actor,
            )
    return twin


def _poses(reader: FaceReader, frames: Iterable[Frame], report: Report) -> Iterator[Sighting]:
    guide = Guide()
    for frame in frames:
        sighting = reader.read(frame)
        guide = guide.see(sighting, frame.captured_s)
        if guide.since_s is not None:  # whoever passed by before the person was in place does not count
            yield sighting
        if guide.pose is None:
            return
        text = sighting.hint or f"enrol_{guide.pose}"
        report(Display("enrol", text, progress=guide.progress * _POSES_SHARE), frame)
        time.sleep(max(frame.captured_s + FRAME_GAP_S - time.monotonic(), 0))
    if guide.since_s is None:
        raise Refusal("no usable face was seen: the person must stand an arm's length from the sensor")


def _test(reader: FaceReader, frames: Iterable[Frame], report: Report) -> Iterator[Sighting]:
    for frame in frames:
        sighting = reader.read(frame)
        report(Display("enrol", sighting.hint or "enrol_test", progress=_POSES_SHARE), frame)
        yield sighting

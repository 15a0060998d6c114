"""`depthgate run`: opens everything, then turns the loop until it is told to stop."""

import fcntl
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from depthgate.capture.feed import Feed
from depthgate.capture.wire import Mode, SensorState
from depthgate.config import Config
from depthgate.decision.events import Source
from depthgate.doors.gateway import Gateway
from depthgate.errors import DepthgateError
from depthgate.face.reader import FaceReader
from depthgate.kiosk.control_server import ControlServer
from depthgate.kiosk.inbox import Inbox
from depthgate.kiosk.loop import Kiosk
from depthgate.kiosk.metrics import Metrics, serving
from depthgate.kiosk.reporter import Reporter
from depthgate.kiosk.rosters import Rosters
from depthgate.notify import Watchdog, notify
from depthgate.people import retention
from depthgate.people.files import create_file
from depthgate.people.settings import RetentionSettings
from depthgate.people.store import Store

LONGEST_WAIT_S = 0.3  # a little over the idle frame gap, so that an idle kiosk turns once a frame
START_PATIENCE_S = 2.0
SWEEP_EVERY_S = 3600.0
LOCK_NAME = "run.lock"

log = logging.getLogger(__name__)


def serve(config: Config, state: Path, stopping: Callable[[], bool]) -> None:
    with ExitStack() as stack:
        enter = stack.enter_context
        store = enter(Store.open(state))
        enter(_only_kiosk_on(state))
        inbox, metrics, watchdog = Inbox(time), Metrics(), Watchdog()
        feed = enter(Feed(config.capture, state, inbox.wake))
        reader = FaceReader()
        rosters = Rosters(store, Store.open(state), reader, config.security)
        gateways = _gateways(config, state, inbox)
        kiosk = Kiosk(config, store, rosters, reader, gateways, inbox, time)
        kiosk.read_store(START_PATIENCE_S)
        inbox.wait(1.0)  # for the sensor's first word, so that the first status is true
        server = enter(ControlServer(state, inbox))
        reporter = Reporter(kiosk, server, metrics)
        enter(serving(metrics, config.metrics.port))
        enter(_sweeping(state, config.retention))
        stack.callback(kiosk.clock.keep, 0)
        stack.callback(reporter.tally)
        for gateway in gateways.values():
            enter(gateway)
        notify("READY=1")

        while not stopping():
            frame = feed.take()
            if frame is not None or feed.state.mode is Mode.UNAVAILABLE:
                server.frame = frame
                metrics.frames.inc(frame is not None)
            watched = bool(server.watchers)
            kiosk.turn(feed.state, frame, watched)
            feed.set_idle(kiosk.gate.attempt is None and not (watched and kiosk.gate.approach.present))
            reporter.report(time.monotonic())
            store.audit.flush_junk()
            watchdog.feed(time.monotonic())
            inbox.wait(LONGEST_WAIT_S)

        notify("STOPPING=1")
        kiosk.turn(SensorState(Mode.UNAVAILABLE, "stopping"), None)  # answers whoever is still waiting


def _gateways(config: Config, state: Path, inbox: Inbox) -> dict[Source, Gateway]:
    """The live side first. It does not exist for a replay, nor the replay side without a recording."""
    gateways = {}
    if config.capture.source != "replay":
        gateways[Source.LIVE] = Gateway.live(config, state, inbox.listener(Source.LIVE))
    if config.capture.recording and config.capture.source in ("auto", "replay"):
        gateways[Source.REPLAY] = Gateway.replay(config, inbox.listener(Source.REPLAY))
    return gateways


@contextmanager
def _only_kiosk_on(state: Path) -> Iterator[None]:
    """Two would each answer every claim."""
    create_file(state / LOCK_NAME)
    with (state / LOCK_NAME).open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DepthgateError(f"another `depthgate run` is using {state}") from None
        yield


@contextmanager
def _sweeping(state: Path, settings: RetentionSettings) -> Iterator[None]:
    """Erases what has been kept long enough: now, and then each hour."""
    done = threading.Event()

    def sweep() -> None:
        swept_s = None
        while True:
            try:
                with Store.open(state, create=False) as store:
                    now_s = time.monotonic()
                    running_s, swept_s = now_s - (swept_s or now_s), now_s
                    retention.sweep(store, settings, running_s)
            except (DepthgateError, OSError) as error:
                log.error("old faces and events were not erased: %s", error)
            if done.wait(SWEEP_EVERY_S):
                return

    threading.Thread(target=sweep, name="retention", daemon=True).start()
    try:
        yield
    finally:
        done.set()

"""One turn of the kiosk: turn what has happened into events, step the gate, carry out the effects.

`depthgate run` calls `turn` in real time, and a replay calls it in lockstep on a virtual clock.
"""

import logging
import math
import secrets
from collections.abc import Callable, Mapping

from depthgate import control
from depthgate.capture.wire import Mode, SensorState
from depthgate.config import Config
from depthgate.decision import events
from depthgate.decision.events import Claim, Origin, Source
from depthgate.decision.gate import GRANT_WITHIN_S, Gate
from depthgate.doors.badges import canonical_badge
from depthgate.doors.events import Claimed, Clock, DoorReport, LinkState
from depthgate.doors.gateway import Gateway
from depthgate.errors import DepthgateError, Refusal
from depthgate.face.reader import FaceReader
from depthgate.frame import Frame
from depthgate.kiosk.effects import Effects, look_up
from depthgate.kiosk.inbox import FromDoors, FromWeb, Inbox
from depthgate.kiosk.rosters import Rosters
from depthgate.kiosk.site_clock import SiteClock
from depthgate.people.store import Store
from depthgate.reasons import Reason

PRESENCE_EVERY_S = 0.2
FACES_PATIENCE_S = 0.3  # somebody enrolled a moment ago is worth a short wait
SOURCES = {Mode.LIVE: Source.LIVE, Mode.REPLAY: Source.REPLAY, Mode.FALLBACK: Source.REPLAY}

log = logging.getLogger(__name__)


class Kiosk:
    def __init__(
        self,
        config: Config,
        store: Store,
        rosters: Rosters,
        reader: FaceReader,
        gateways: Mapping[Source, Gateway],
        inbox: Inbox,
        clock: Clock,
    ) -> None:
        self.config, self.gateways, self.inbox = config, gateways, inbox
        self.clock = SiteClock(clock, config.policy.time_zone, store.activity)
        self.gate = Gate(config.policy, run_id=f"near-{secrets.token_hex(6)}")
        self.effects = Effects(store, gateways, self.clock, lambda *told: self.on_outcome(*told))
        self.sensor = SensorState(Mode.UNAVAILABLE, "starting")
        self.store_problem: str | None = None
        self.links_up: dict[Source, bool] = {}
        self.on_outcome: Callable[[Claim, control.Outcome], None] = lambda claim, outcome: None
        self.on_swipe: Callable[[control.Swipe], None] = lambda swipe: None
        self._store, self._rosters, self._reader = store, rosters, reader
        self._presence_s = -math.inf

    def turn(self, sensor: SensorState, frame: Frame | None, watched: bool = False) -> None:
        """`watched`: a screen wants to know whether somebody is there."""
        self.sensor = sensor
        source = SOURCES.get(sensor.mode, Source.NONE)
        source = source if source in self.gateways else Source.NONE
        self._step(events.Tick() if source is self.gate.source else events.SourceChanged(source))
        self.read_store(patience_s=0)
        for item in self.inbox.drain():
            if isinstance(item, FromDoors):
                self._from_doors(item)
            elif item.refusal.set_running_or_notify_cancel():  # else its sender has given up
                self._from_web(item)
        if frame is not None:
            self._look(frame, watched)
        for gateway in self.gateways.values():
            gateway.tick()
        self.clock.keep()

    def read_store(self, patience_s: float) -> None:
        try:
            if roster := self._rosters.changed(patience_s):
                attempt = self.gate.attempt
                claimant = look_up(self._store, attempt.claim) if attempt else None
                self.store_problem = None
                self._step(events.RosterChanged(roster, claimant))
        except (DepthgateError, OSError) as error:
            self._store_failed(error)

    def _store_failed(self, error: Exception) -> None:
        self.store_problem = str(error)
        self._rosters.mark_changed()
        self._step(events.RosterChanged(None))

    def _step(self, event: events.Event) -> None:
        self.gate, effects = self.gate.step(event, self.clock.now())
        for effect in effects:
            self.effects.carry_out(effect, self.gate.roster)
            if not isinstance(effect, events.Deny):
                self._rosters.mark_changed()  # a lockout was written or cleared

    def _look(self, frame: Frame, watched: bool) -> None:
        attempt = self.gate.attempt
        if attempt and attempt.visit and frame.captured_s > attempt.claim.made_s:
            sighting = self._reader.read(frame)
        elif (watched or self.gate.hands_free) and frame.captured_s >= self._presence_s + PRESENCE_EVERY_S:
            sighting, self._presence_s = self._reader.locate(frame), frame.captured_s
        else:
            return
        self._step(events.Saw(sighting, frame.captured_s, Source.LIVE if frame.live else Source.REPLAY))

    def _from_doors(self, item: FromDoors) -> None:
        match item.event:
            case Claimed(request_id, person_id, badge, reader):
                origin = Origin.READER if reader else Origin.MQTT
                self._claim(Claim(request_id, item.side, origin, item.arrived_s, badge, person_id), reader)
            case DoorReport(request_id, door, confirmed=False):
                self.effects.record(
                    "door_unconfirmed", None, Reason.DOOR_UNCONFIRMED, request_id=request_id, door=door
                )
            case LinkState(up):
                self.links_up[item.side] = up

    def _claim(self, claim: Claim, reader: str | None) -> None:
        if claim.badge:
            self.on_swipe(control.Swipe(badge=claim.badge, reader=reader or claim.origin))
        self.read_store(FACES_PATIENCE_S if self.gate.roster else 0)
        person = None
        try:
            if self._store.audit.was_granted(claim.request_id):
                log.warning("ignored a claim (duplicate): request_id %r has been granted", claim.request_id)
                self._store.audit.record_junk("ignored", None, "duplicate", request_id=claim.request_id)
                return
            person = look_up(self._store, claim)
        except DepthgateError as error:
            self._store_failed(error)
        self._step(events.Claimed(claim, person))

    def _from_web(self, item: FromWeb) -> None:
        try:
            self._obey(item.request, item.arrived_s)
        except (DepthgateError, ValueError) as error:
            item.refusal.set_result(str(error))
        else:
            item.refusal.set_result(None)

    def _obey(self, request: control.Request, arrived_s: float) -> None:
        side = self.gate.source if self.gate.source in self.gateways else next(iter(self.gateways))
        request_id = f"{request.op}-{secrets.token_hex(8)}"
        match request:
            case control.TypeBadge(text=text):
                badge = canonical_badge(text, self.config.badge_format)
                self._claim(Claim(request_id, side, Origin.READER, arrived_s, badge=badge), reader="screen")
            case control.TypeId(text=text):
                self._claim(Claim(request_id, side, Origin.KEYPAD, arrived_s, person_id=text), reader=None)
            case control.TypePin(text=text):
                attempt = self.gate.attempt
                if attempt is None or attempt.person is None or attempt.visit:
                    raise Refusal("no PIN was asked for")
                self._step(events.PinTyped(self._store.people.pin_matches(attempt.person.id, text)))
            case control.Hold(seconds=seconds):
                self._step(events.Held(seconds))
            case control.Unlock(operator=operator):
                if self.sensor.mode in (Mode.REPLAY, Mode.FALLBACK) and Source.LIVE in self.gateways:
                    raise Refusal("a recording stands in for the sensor, so no real door is driven")
                claim = Claim(request_id, side, Origin.OPERATOR, arrived_s)
                grant = events.Grant(claim, operator, Reason.MANUAL_UNLOCK, arrived_s + GRANT_WITHIN_S)
                if failure := self.effects.open_door(grant):
                    raise Refusal(f"the door was not opened: {failure}")

"""Carries out what the step decided: the audit log first, then the door."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from depthgate.control import Outcome
from depthgate.decision.access import Person
from depthgate.decision.events import Claim, Deny, Effect, Grant, Origin, Roster, SaveLockout, Source
from depthgate.decision.gate import FAILURES, why_refused
from depthgate.decision.lockout import Lockout
from depthgate.doors.gateway import Gateway
from depthgate.errors import DepthgateError
from depthgate.kiosk.site_clock import SiteClock
from depthgate.people.store import Store
from depthgate.reasons import Reason

# These take somebody at the sensor, so they cannot come fast enough to fill the disk.
ALWAYS_LOGGED = (*FAILURES, Reason.POOR_QUALITY, Reason.MULTIPLE_FACES)

log = logging.getLogger(__name__)


def look_up(store: Store, claim: Claim) -> Person | None:
    if claim.badge:
        return store.people.with_badge(claim.badge)
    return store.people.get(claim.person_id) if claim.person_id else None


@dataclass
class Effects:
    store: Store
    gateways: Mapping[Source, Gateway]
    clock: SiteClock
    announce: Callable[[Claim, Outcome], None]
    write_problem: str | None = None  # until the next entry is written
    _unsaved: dict[str, Lockout] = field(default_factory=dict)  # what a full disk refused

    def carry_out(self, effect: Effect, roster: Roster | None) -> None:
        match effect:
            case SaveLockout(person_id, lockout):
                self._unsaved[person_id] = lockout
                self._save_lockouts()
                if lockout.locked:
                    self.record("locked_out", person_id, seconds=lockout.lock_s)
            case Deny():
                self._deny(effect)
            case Grant(claim, person_id):
                # First, because a kiosk that cannot count failures would allow guessing without end.
                if not self._save_lockouts():
                    self._deny(Deny(claim, Reason.STORE_UNAVAILABLE, person_id))
                elif refusal := self._check_again(effect, roster):
                    self._deny(Deny(claim, refusal, person_id))
                elif not self._write(self.store.activity.set_lockout, person_id, Lockout()):
                    self._deny(Deny(claim, Reason.STORE_UNAVAILABLE, person_id))
                elif self.open_door(effect) is None:
                    self._write(self.store.activity.note_use, person_id, self.store.tables.clock())

    def open_door(self, grant: Grant) -> Reason | None:
        """Gives the reason if the door stayed shut."""
        claim = grant.claim
        manual = claim.origin is Origin.OPERATOR
        person_id = None if manual else grant.person_id
        detail = _detail(claim) | ({"actor": grant.person_id} if manual else {})
        if not self.record("granted", person_id, grant.reason, **detail):
            self._answer(claim, Reason.STORE_UNAVAILABLE)
            return Reason.STORE_UNAVAILABLE
        if self.clock.now().monotonic_s > grant.deadline_s:
            failure = Reason.TOO_LATE
        elif self.gateways[claim.side].open_door(
            claim.request_id, grant.person_id, recorded=claim.side is not Source.LIVE
        ):
            self._answer(claim, grant.reason, granted=True, person_id=person_id)
            return None
        else:
            failure = Reason.DOOR_UNREACHABLE
        self.record("denied", person_id, failure, **detail)
        self._answer(claim, failure)
        return failure

    def record(
        self, kind: str, person_id: str | None = None, reason: str | None = None, **detail: object
    ) -> bool:
        written = self._write(self.store.audit.record, kind, person_id, reason, **detail)
        if written and not self._unsaved:
            self.write_problem = None
        return written

    def _save_lockouts(self) -> bool:
        for person_id, lockout in list(self._unsaved.items()):
            if self._write(self.store.activity.set_lockout, person_id, lockout):
                del self._unsaved[person_id]
        return not self._unsaved

    def _check_again(self, grant: Grant, roster: Roster | None) -> Reason | None:
        """Against the store itself: the roster may be a moment old, and the gallery older."""
        try:
            if grant.claim.origin is Origin.HANDS_FREE:
                person: Person | None = self.store.people.get(grant.person_id)
            else:
                person = look_up(self.store, grant.claim)
            if person is None or person.id != grant.person_id or roster is None:
                return Reason.UNKNOWN_PERSON
            if grant.reason is Reason.MATCH:
                serial = self.store.faces.serial(person.id)
                if serial is None or serial > grant.newest_face:
                    return Reason.UNKNOWN_PERSON
            roster = replace(roster, groups=self.store.groups.all())
        except DepthgateError as error:
            log.error("%s", error)
            return Reason.STORE_UNAVAILABLE
        return why_refused(grant.claim, person, roster, self.clock.now())

    def _deny(self, deny: Deny) -> None:
        detail = _detail(deny.claim) | ({"hint": deny.hint} if deny.hint else {})
        if deny.reason in ALWAYS_LOGGED:
            self.record("denied", deny.person_id, deny.reason, **detail)
        else:
            self.store.audit.record_junk("denied", deny.person_id, deny.reason, **detail)
        self._answer(deny.claim, deny.reason)

    def _answer(
        self, claim: Claim, reason: Reason, granted: bool = False, person_id: str | None = None
    ) -> None:
        if gateway := self.gateways.get(claim.side):
            gateway.answer(claim.request_id, reason, granted=granted, person=person_id, source=claim.side)
        log.info("%s request %r: %s", "granted" if granted else "denied", claim.request_id, reason)
        self.announce(
            claim, Outcome(request_id=claim.request_id, granted=granted, reason=reason, person=person_id)
        )

    def _write(self, write: Callable[..., None], *arguments: object, **options: object) -> bool:
        try:
            write(*arguments, **options)
        except (DepthgateError, OSError) as error:
            self.write_problem = f"cannot write: {error}"
            return False
        return True


def _detail(claim: Claim) -> dict[str, object]:
    return {"request_id": claim.request_id, "source": claim.side, "origin": claim.origin}

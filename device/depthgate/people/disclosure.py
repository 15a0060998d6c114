"""What the store holds about one person, as JSON values."""

import base64
from datetime import UTC, datetime

from depthgate.people.audit import Event
from depthgate.people.record import Record
from depthgate.people.store import Store


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).astimezone().isoformat(timespec="seconds")


def describe(record: Record) -> dict[str, object]:
    consent = record.consent and {"text": record.consent.text, "time": timestamp(record.consent.time)}
    return {
        "id": record.id,
        "name": record.name,
        "badges": list(record.badges),
        "groups": list(record.groups),
        "valid_from": record.valid_from and record.valid_from.isoformat(),
        "valid_until": record.valid_until and record.valid_until.isoformat(),
        "suspended": record.suspended,
        "has_pin": record.has_pin,
        "enrolled": record.enrolled,
        "consent": consent,
        "failures": record.lockout.failures,
        "locked_out": record.lockout.locked,
    }


def describe_event(event: Event) -> dict[str, object]:
    return vars(event) | {"time": timestamp(event.time)}


def everything_about(store: Store, person_id: str) -> dict[str, object]:
    """It holds the face itself. Someone who has been removed may still have events."""
    events = [describe_event(event) for event in reversed(store.audit.events(person=person_id, limit=None))]
    record = store.people.get(person_id) if events else store.people.require(person_id)
    if record is None:
        return {"id": person_id, "events": events}
    face, last_use = store.faces.get(record.id), store.activity.last_use(record.id)
    return describe(record) | {
        "last_use": last_use and timestamp(last_use),
        "events": events,
        "face_surfaces_base64": face and base64.b64encode(face.surfaces).decode(),
    }

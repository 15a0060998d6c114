"""Brings a backup's people and removals into the store. The caller holds the transaction."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from depthgate.people import pins, removals
from depthgate.people.faces import Face
from depthgate.people.parts import Part, PersonPart, RemovalsPart
from depthgate.people.record import DETAILS, Consent, Record, checked, checked_consent, id_key
from depthgate.people.removals import Removal
from depthgate.people.store import Store
from depthgate.people.vault import Damaged


@dataclass
class Outcome:
    # By audit kind, the ids of the people concerned. The caller logs them once nothing else can fail.
    done: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    not_revived: list[str] = field(default_factory=list)
    undone: list[str] = field(default_factory=list)  # people and groups whose later changes were lost
    new_box: bool = False


def bring_in(store: Store, parts: Iterable[Part], *, roll_back: bool) -> Outcome:
    """Each detail takes its later value, or with `roll_back` the backup's. Removals always hold."""
    outcome = Outcome()
    before = {id_key(record.id): record for record in store.people.page()}
    records: dict[bytes, Record] = {}
    for part in parts:
        if isinstance(part, RemovalsPart):
            removals.add(store.tables.db, map(Removal._make, part.rows))
        elif isinstance(part, PersonPart):
            theirs = _record(part)
            if _is_removed(store, theirs):
                outcome.not_revived.append(theirs.id)
                continue
            key = id_key(theirs.id)
            ours = _unless_removed(store, before.pop(key, None), outcome)
            records[key] = _bring_person(store, part, theirs, ours, roll_back, outcome)
    for record in before.values():
        if _unless_removed(store, record, outcome) and roll_back:
            store.tables.db.rows("DELETE FROM people WHERE id = ?", [record.id])
            outcome.done["person_rolled_back"].append(record.id)
            outcome.undone.append(record.id)
    store.people.write(list(records.values()))
    return outcome


def _record(part: PersonPart) -> Record:
    details = {name: getattr(part, name) for name in DETAILS}
    return checked(Record(part.id, **details, stamps={"created": 0.0} | part.stamps))


def _is_removed(store: Store, record: Record) -> bool:
    return record.stamps["created"] <= removals.latest(store.tables.db, record.id, "person")


def _unless_removed(store: Store, ours: Record | None, outcome: Outcome) -> Record | None:
    """Carries out the removals that came with the backup."""
    if ours is None:
        return None
    db = store.tables.db
    if _is_removed(store, ours):
        db.rows("DELETE FROM people WHERE id = ?", [ours.id])
        outcome.done["person_removed"].append(ours.id)
        return None
    if ours.enrolled and store.faces.stamp(ours.id) <= removals.latest(db, ours.id, "face"):
        db.rows("DELETE FROM faces WHERE person = ?", [ours.id])
        outcome.done["face_removed"].append(ours.id)
        return replace(ours, consent=None)
    return ours


def _bring_person(
    store: Store, part: PersonPart, theirs: Record, ours: Record | None, roll_back: bool, outcome: Outcome
) -> Record:
    """Stores the PIN and the face. Badges may change hands, so the details are written later, together."""
    if ours is None:
        store.people.write([replace(theirs, badges=())])
        pins.write(store.tables, theirs.id, part.pin)
        outcome.done["person_added"].append(theirs.id)
        record = theirs
    else:
        their_later, our_later = _later(theirs, ours), _later(ours, theirs)
        taken = their_later | our_later if roll_back else their_later
        stamps = {name: stamp for name, stamp in ours.stamps.items() if name not in taken}
        stamps |= {name: stamp for name, stamp in theirs.stamps.items() if name in taken}
        details = {name: getattr(theirs, name) for name in DETAILS if name in taken}
        record = replace(ours, **details, stamps=stamps)
        if "pin" in taken:
            pins.write(store.tables, ours.id, part.pin)
        if record != ours or "pin" in taken:
            outcome.done["person_changed"].append(ours.id)
            if roll_back and our_later:
                outcome.undone.append(ours.id)
    _bring_face(store, part, record.id, bool(ours and ours.enrolled), roll_back, outcome)
    return record


def _later(one: Record, other: Record) -> set[str]:
    return {name for name, stamp in one.stamps.items() if stamp > other.stamps.get(name, -math.inf)}


def _bring_face(
    store: Store, part: PersonPart, person_id: str, enrolled: bool, roll_back: bool, outcome: Outcome
) -> None:
    face, db = part.face, store.tables.db
    if face and face.stamp <= removals.latest(db, person_id, "face"):
        outcome.not_revived.append(f"the face of {person_id}")
        face = None
    if roll_back and enrolled and (face is None or face.stamp < store.faces.stamp(person_id)):
        db.rows("DELETE FROM faces WHERE person = ?", [person_id])
        outcome.done["face_rolled_back"].append(person_id)
        outcome.undone.append(person_id)
    if face and (face.stamp > store.faces.stamp(person_id) or _is_damaged(store, person_id)):
        consent = Consent(checked_consent(face.consent), face.consented_at)
        serial = store.faces.write(person_id, Face(face.surfaces, consent, face.stamp))
        for model_id, template in face.templates.items():
            store.faces.cache(serial, person_id, model_id, template)
        outcome.done["face_restored"].append(person_id)


def _is_damaged(store: Store, person_id: str) -> bool:
    try:
        return store.faces.get(person_id) is None
    except Damaged:
        return True

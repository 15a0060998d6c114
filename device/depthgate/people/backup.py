"""Writes the store to one file while the kiosk runs."""

import logging
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

from pydantic import ValidationError

from depthgate.doors.keyring import Keyring
from depthgate.errors import DepthgateError
from depthgate.people import pins
from depthgate.people.archive import write_parts
from depthgate.people.audit import BATCH
from depthgate.people.faces import template_place
from depthgate.people.files import replacing
from depthgate.people.parts import EventsPart, FacePart, Part, PersonPart, RemovalsPart, SitePart
from depthgate.people.record import DETAILS, Record
from depthgate.people.store import Store
from depthgate.people.vault import Damaged
from depthgate.web.operators import Operators

log = logging.getLogger(__name__)


def write_backup(store: Store, path: Path, passphrase: str, *, actor: str) -> None:
    """An earlier file of that name is replaced only once the new one is whole and on the disk."""
    try:
        store.audit.record("backup_made", actor=actor)
    except DepthgateError as error:  # a full or failing disk is the very time for a backup
        log.warning("this backup is not in the audit log: %s", error)
    with replacing(path) as file, closing(_parts(store)) as parts:
        write_parts(file, passphrase, (part.model_dump_json().encode() for part in parts))


def _parts(store: Store) -> Generator[Part, None, None]:
    """A damaged log must not cost the people their backup, so its faults are only warnings."""
    try:
        problems = store.audit.verify().problems
    except DepthgateError as error:
        problems = [str(error)]
    if problems:
        log.warning("the audit log is not whole: %s", problems[0])
    with store.tables.db.reading() as sql:
        yield _site(store, log_was_whole=not problems)
        removals = sql.execute("SELECT subject, what, stamp FROM removals")
        while rows := removals.fetchmany(BATCH):
            yield RemovalsPart(rows=rows)
        for record in store.people.page():
            yield _person(store, record)
    try:
        with store.audit.db.reading() as sql:
            events = sql.execute(
                "SELECT id, time, kind, person, reason, actor, detail FROM events ORDER BY id"
            )
            while rows := events.fetchmany(BATCH):
                yield EventsPart(rows=rows)
    except (DepthgateError, ValidationError):
        log.warning("the backup's events stop short of a damaged entry")


def _site(store: Store, log_was_whole: bool) -> SitePart:
    door_keys = Keyring(store.state).path
    with closing(Operators(store.state).database) as logins:
        operators = logins.rows("SELECT name, salt, hash FROM operators")
    return SitePart(
        made_at=store.tables.clock(),
        chain_key=store.audit.chain.key,
        log_was_whole=log_was_whole,
        groups=dict(store.tables.db.rows("SELECT name, schedule FROM groups")),
        calibrations=dict(store.tables.db.rows("SELECT model, tighten FROM calibrations")),
        door_keys=door_keys.read_bytes() if door_keys.exists() else None,
        operators=operators,
    )


def _person(store: Store, record: Record) -> PersonPart:
    pin = face = None
    try:
        face = _face(store, record.id)
        pin = pins.read(store.tables, record.id)
    except Damaged as error:  # one damaged row must not cost everyone else their backup
        log.warning("%s, and is left out", error)
    return PersonPart(
        id=record.id,
        **{name: getattr(record, name) for name in DETAILS},
        stamps=dict(record.stamps),
        pin=pin,
        face=face,
    )


def _face(store: Store, person_id: str) -> FacePart | None:
    face = store.faces.get(person_id)
    if face is None:
        return None
    templates = {}
    query = "SELECT model, sealed FROM templates JOIN faces USING (serial) WHERE person = ?"
    for model_id, sealed in store.tables.db.rows(query, [person_id]):
        with suppress(Damaged):
            templates[model_id] = store.tables.vault.unseal(template_place(person_id, model_id), sealed)
    return FacePart(
        surfaces=face.surfaces,
        consent=face.consent.text,
        consented_at=face.consent.time,
        stamp=face.stamp,
        templates=templates,
    )

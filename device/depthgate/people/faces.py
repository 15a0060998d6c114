"""Enrolments: encrypted surfaces with their consent, and the templates made from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from depthgate.people import removals
from depthgate.people.directory import Directory
from depthgate.people.record import Consent, checked_consent, checked_id
from depthgate.people.tables import Tables

if TYPE_CHECKING:
    from depthgate.frame import Floats  # listing people should not wait for NumPy to load

TEMPLATE_TYPE = "<f4"


def packed(template: "Floats") -> bytes:
    return template.astype(TEMPLATE_TYPE).tobytes()


def surfaces_place(person_id: str) -> str:
    return f"face of {person_id}"


def template_place(person_id: str, model_id: str) -> str:
    return f"template of {person_id} for model {model_id}"


@dataclass(frozen=True)
class Face:
    surfaces: bytes
    consent: Consent
    stamp: float


@dataclass(frozen=True)
class Faces:
    _tables: Tables
    _people: Directory

    def revision(self) -> tuple[int, int]:
        """Differs once any process has added, replaced or erased a face: serials are never used again."""
        query = "SELECT (SELECT count(*) FROM faces), (SELECT coalesce(max(serial), 0) FROM faces)"
        count, newest = self._tables.db.rows(query)[0]
        return count, newest

    def get(self, person_id: str) -> Face | None:
        query = "SELECT person, sealed, consent, consented_at, stamp FROM faces JOIN surfaces USING (serial)"
        for person, sealed, consent, time, stamp in self._tables.db.rows(
            f"{query} WHERE person = ?", [person_id]
        ):
            return Face(
                self._tables.vault.unseal(surfaces_place(person), sealed), Consent(consent, time), stamp
            )
        return None

    def serial(self, person_id: str) -> int | None:
        """Differs once this person's face has been replaced or erased."""
        serial: int | None = self._tables.db.value("SELECT serial FROM faces WHERE person = ?", [person_id])
        return serial

    def stamp(self, person_id: str) -> float:
        """Of the stored face, or else of the last erasure. Only a later face may take its place."""
        stored: float | None = self._tables.db.value("SELECT stamp FROM faces WHERE person = ?", [person_id])
        return removals.latest(self._tables.db, person_id, "face") if stored is None else stored

    def enrol(
        self,
        person_id: str,
        surfaces: bytes,
        template: "Floats",
        model_id: str,
        *,
        consent: str,
        actor: str,
        badges: Iterable[str] = (),
        name: str | None = None,
    ) -> None:
        """Adds the person if they are new, and replaces their earlier face."""
        tables = self._tables
        agreed = Consent(checked_consent(consent), tables.clock())
        with tables.db.writing():
            old = self._people.get(checked_id(person_id))
            changes = {"badges": (*(old.badges if old else ()), *badges)} | ({"name": name} if name else {})
            record = self._people.set(person_id, actor=actor, **changes)
            serial = self.write(record.id, Face(surfaces, agreed, tables.stamp_after(self.stamp(record.id))))
            self.cache(serial, record.id, model_id, packed(template))
            tables.activity.renew([record.id])
            tables.audit.record("enrolled", record.id, actor=actor, consent=agreed.text)

    def forget(self, *person_ids: str, actor: str) -> None:
        """For withdrawn consent. The people stay, and no backup brings their faces back."""
        tables = self._tables
        with tables.db.writing() as sql:
            entries = []
            for record in map(self._people.require, person_ids):
                # Even with no face here: a backup or another door may hold one.
                stamp = tables.stamp_after(self.stamp(record.id))
                removals.add(tables.db, [removals.Removal(removals.subject(record.id), "face", stamp)])
                sql.execute("DELETE FROM faces WHERE person = ?", [record.id])
                entries.append(tables.audit.entry("face_removed", record.id, actor=actor, stamp=stamp))
            tables.audit.append_many(entries)
        tables.db.empty_journal()

    def write(self, person_id: str, face: Face) -> int:
        """Unlogged, as part of a larger change. Gives the face's serial."""
        with self._tables.db.writing() as sql:
            sql.execute("DELETE FROM faces WHERE person = ?", [person_id])
            row = [person_id, face.consent.text, face.consent.time, face.stamp]
            serial = sql.execute("INSERT INTO faces VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            sealed = self._tables.seal(surfaces_place(person_id), face.surfaces)
            sql.execute("INSERT INTO surfaces (serial, sealed) VALUES (?, ?)", [serial, sealed])
        assert serial is not None
        return serial

    def cache(self, serial: int, person_id: str, model_id: str, template: bytes) -> None:
        """Does nothing if that face has gone meanwhile."""
        with self._tables.db.writing() as sql:
            sealed = self._tables.seal(template_place(person_id, model_id), template)
            sql.execute(
                "REPLACE INTO templates (serial, model, sealed) "
                "SELECT serial, ?, ? FROM faces WHERE serial = ?",
                [model_id, sealed, serial],
            )

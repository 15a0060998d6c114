"""Finding, changing and removing people."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from depthgate.decision.lockout import Lockout
from depthgate.doors.badges import canonical_badge
from depthgate.errors import DepthgateError
from depthgate.people import pins, removals
from depthgate.people.record import DETAILS, Consent, Record, badge_number, checked, checked_id, tidy
from depthgate.people.tables import Tables

_SELECT = """
SELECT id, name, valid_from, valid_until, suspended, stamps, consent, consented_at,
    (SELECT json_group_array(written) FROM badges WHERE badges.person = id),
    (SELECT json_group_array(name) FROM members WHERE members.person = id),
    EXISTS (SELECT 1 FROM pins WHERE pins.person = id)
FROM people LEFT JOIN faces ON faces.person = id
"""


@dataclass(frozen=True)
class Directory:
    _tables: Tables

    def get(self, person_id: str) -> Record | None:
        return next(iter(self._select("id = ?", [tidy(person_id)])), None)

    def require(self, person_id: str) -> Record:
        record = self.get(person_id)
        if record is None:
            raise DepthgateError(f"nobody has the id {person_id!r}")
        return record

    def with_badge(self, badge: str) -> Record | None:
        try:
            number = canonical_badge(badge)
        except ValueError:
            return None
        return next(iter(self._select("id = (SELECT person FROM badges WHERE number = ?)", [number])), None)

    def page(
        self,
        search: str = "",
        enrolled: bool | None = None,
        group: str | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Record]:
        """In order of id. `search` is part of an id, a name or a badge, in any letter case."""
        test, values = _filter(search, enrolled, group)
        return self._select(
            f"{test} ORDER BY id LIMIT ? OFFSET ?", [*values, -1 if limit is None else limit, offset]
        )

    def count(self, search: str = "", enrolled: bool | None = None, group: str | None = None) -> int:
        test, values = _filter(search, enrolled, group)
        return int(self._tables.db.value(f"SELECT count(*) FROM people WHERE {test}", values))

    def pin_matches(self, person_id: str, pin: str) -> bool:
        stored = pins.read(self._tables, person_id)
        return stored is not None and pins.matches(stored, pin)

    def set(self, person_id: str, *, actor: str, **changes: Any) -> Record:
        """Adds the person if they are new. `changes` are any of `DETAILS`, and `pin`: digits or None."""
        with self._tables.db.writing():
            old = self.get(checked_id(person_id))
            new = self.changed(person_id, old, changes)
            if old is None or new.stamps != old.stamps:
                self.write([new])
                if "pin" in changes:
                    pin = changes["pin"]
                    pins.write(self._tables, new.id, None if pin is None else pins.digest(pin))
                self.log_changes([(old, new)], actor)
            return self.require(new.id)

    def clear_lockout(self, person_id: str, *, actor: str) -> None:
        record = self.require(person_id)
        self._tables.audit.record("lockout_cleared", record.id, actor=actor)
        self._tables.activity.set_lockout(record.id, Lockout())

    def remove(self, *person_ids: str, actor: str) -> None:
        """Erases all but the audit entries, and a hash of the id that keeps old backups from undoing it."""
        tables = self._tables
        with tables.db.writing() as sql:
            gone = {record.id: record for record in map(self.require, person_ids)}
            entries = []
            for record in gone.values():
                face_stamp = tables.db.value("SELECT stamp FROM faces WHERE person = ?", [record.id])
                stamp = tables.stamp_after(*record.stamps.values(), face_stamp or 0)
                removals.add(tables.db, [removals.Removal(removals.subject(record.id), "person", stamp)])
                sql.execute("DELETE FROM people WHERE id = ?", [record.id])
                entries.append(tables.audit.entry("person_removed", record.id, actor=actor, stamp=stamp))
            tables.audit.append_many(entries)
            tables.activity.forget(gone)
        tables.db.empty_journal()

    # The steps of a change. An import and a restore take them for many people in one transaction.

    def changed(self, person_id: str, old: Record | None, changes: Mapping[str, Any]) -> Record:
        """The record with the changes checked, made and stamped. Nothing is written."""
        if old is None:
            created = self._tables.stamp_after(
                removals.latest(self._tables.db, checked_id(person_id), "person")
            )
            old = Record(person_id, stamps={"created": created})
        new = checked(replace(old, **{name: value for name, value in changes.items() if name != "pin"}))
        new = replace(new, groups=tuple(sorted(map(self._spelling_of_group, new.groups))))
        touched = [name for name in DETAILS if getattr(new, name) != getattr(old, name)]
        if "pin" in changes and (old.has_pin or changes["pin"] is not None):
            touched.append("pin")
            new = replace(new, has_pin=changes["pin"] is not None)
        stamp = self._tables.stamp_after(*old.stamps.values())
        return replace(new, stamps={**old.stamps, **dict.fromkeys(touched, stamp)})

    def write(self, records: Sequence[Record]) -> None:
        with self._tables.db.writing() as sql:
            for table in ("badges", "members"):  # for everyone first, so that badges can change hands
                sql.executemany(f"DELETE FROM {table} WHERE person = ?", ([record.id] for record in records))
            for record in records:
                days = [day and day.isoformat() for day in (record.valid_from, record.valid_until)]
                search = "\n".join(
                    [record.id, record.name, *record.badges, *map(badge_number, record.badges)]
                )
                sql.execute(
                    "INSERT INTO people VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET "
                    "(name, valid_from, valid_until, suspended, stamps, search) = (?2, ?3, ?4, ?5, ?6, ?7)",
                    [
                        record.id,
                        record.name,
                        *days,
                        record.suspended,
                        json.dumps(record.stamps),
                        search.casefold(),
                    ],
                )
                for name in record.groups:
                    sql.execute(
                        "INSERT INTO members VALUES (?, ?)", [record.id, self._spelling_of_group(name)]
                    )
                for badge in record.badges:
                    number = badge_number(badge)
                    if holder := self._tables.db.value(
                        "SELECT person FROM badges WHERE number = ?", [number]
                    ):
                        raise DepthgateError(
                            f"badge {badge!r} of {record.id!r} already belongs to {holder!r}"
                        )
                    sql.execute("INSERT INTO badges VALUES (?, ?, ?)", [number, badge, record.id])

    def log_changes(self, changes: Sequence[tuple[Record | None, Record]], actor: str) -> None:
        """Names and badges are not copied to the log, which outlives a removal."""
        entries = []
        for old, new in changes:
            touched = [name for name, stamp in new.stamps.items() if not old or old.stamps.get(name) != stamp]
            detail = {name: getattr(new, name) for name in touched if name in DETAILS[2:]}
            detail |= {name: "changed" for name in touched if name in ("name", "badges", "pin")}
            kind = "person_changed" if old else "person_added"
            entries.append(self._tables.audit.entry(kind, new.id, None, actor, **detail))
        self._tables.audit.append_many(entries)

    def _spelling_of_group(self, name: str) -> str:
        known: str | None = self._tables.db.value("SELECT name FROM groups WHERE name = ?", [name])
        if known is None:
            raise DepthgateError(
                f"there is no group {name!r}: make it first, with `depthgate people group set`"
            )
        return known

    def _select(self, test: str, values: Sequence[object]) -> list[Record]:
        rows = self._tables.db.rows(f"{_SELECT} WHERE {test}", values)
        lockouts = self._tables.activity.lockouts(row[0] for row in rows)
        return [_record(row, lockouts.get(row[0], Lockout())) for row in rows]


def _filter(search: str, enrolled: bool | None, group: str | None) -> tuple[str, list[object]]:
    wanted = {
        "instr(search, ?)": tidy(search).casefold() or None,
        "(id IN (SELECT person FROM faces)) = ?": enrolled,
        "id IN (SELECT person FROM members WHERE members.name = ?)": group or None,
    }
    given = {test: value for test, value in wanted.items() if value is not None}
    return " AND ".join(given) or "1", list(given.values())


def _record(row: Any, lockout: Lockout) -> Record:
    person_id, name, first, last, suspended, stamps, consent, consented_at, badges, groups, has_pin = row
    return Record(
        id=person_id,
        name=name,
        badges=tuple(sorted(json.loads(badges))),
        groups=tuple(sorted(json.loads(groups))),
        valid_from=first and date.fromisoformat(first),
        valid_until=last and date.fromisoformat(last),
        suspended=bool(suspended),
        has_pin=bool(has_pin),
        lockout=lockout,
        consent=None if consent is None else Consent(consent, consented_at),
        stamps=json.loads(stamps),
    )

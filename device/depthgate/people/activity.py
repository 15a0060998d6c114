"""What the kiosk notes as it works: lockouts, last use, the time. An import never locks this file."""

import json
from collections.abc import Iterable
from pathlib import Path

from depthgate.decision.lockout import Lockout
from depthgate.people import schema
from depthgate.people.database import Database

ACTIVITY_NAME = "activity.db"
AGE_S = "(SELECT coalesce(max(age_s), 0) FROM sweeps)"  # the store's own count of time: see retention.py


class Activity:
    def __init__(self, state: Path) -> None:
        self.db = Database(state / ACTIVITY_NAME, schema.ACTIVITY, patience_s=5)

    def lockouts(self, among: Iterable[str] | None = None) -> dict[str, Lockout]:
        """Of those with a failure since their last grant."""
        if among is None:
            rows = self.db.rows("SELECT * FROM lockouts")
        else:
            query = "SELECT * FROM lockouts WHERE person IN (SELECT value FROM json_each(?))"
            rows = self.db.rows(query, [json.dumps(list(among))])
        return {person: Lockout(failures, bool(locked)) for person, failures, locked in rows}

    def set_lockout(self, person: str, lockout: Lockout) -> None:
        if lockout == Lockout():
            self.db.rows("DELETE FROM lockouts WHERE person = ?", [person])
        else:
            self.db.rows("REPLACE INTO lockouts VALUES (?, ?, ?)", [person, lockout.failures, lockout.locked])

    def note_use(self, person: str, now: float) -> None:
        """After a grant: the face's time without use starts again."""
        self.db.rows(f"REPLACE INTO uses VALUES (?, ?, {AGE_S})", [person, now])

    def renew(self, people: Iterable[str]) -> None:
        """The same for faces that are about to be stored."""
        with self.db.writing() as sql:
            sql.executemany(
                f"INSERT INTO uses VALUES (?, NULL, {AGE_S}) "
                "ON CONFLICT DO UPDATE SET age_s = excluded.age_s",
                ([person] for person in people),
            )

    def last_use(self, person: str) -> float | None:
        granted_at: float | None = self.db.value("SELECT granted_at FROM uses WHERE person = ?", [person])
        return granted_at

    def latest_time(self) -> float:
        """The latest time that the kiosk has seen. A clock that is behind it cannot be trusted."""
        return float(self.db.value("SELECT latest_time FROM clock") or 0)

    def note_time(self, now: float) -> None:
        self.db.rows(
            "REPLACE INTO clock VALUES (1, max(?, coalesce((SELECT latest_time FROM clock), 0)))", [now]
        )

    def accept_time(self, now: float) -> None:
        """For after a clock that ran ahead has been put right."""
        with self.db.writing() as sql:
            sql.execute("REPLACE INTO clock VALUES (1, ?)", [now])
            sql.execute("UPDATE sweeps SET latest_time = ?1 WHERE latest_time > ?1", [now])

    def forget(self, people: Iterable[str]) -> None:
        rows = [[person] for person in people]
        with self.db.writing() as sql:
            sql.executemany("DELETE FROM lockouts WHERE person = ?", rows)
            sql.executemany("DELETE FROM uses WHERE person = ?", rows)

"""The audit log: every decision and operator action, in a file that a long import never locks."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from depthgate.errors import DepthgateError
from depthgate.people import schema
from depthgate.people.chain import DAMAGE, Chain, Link
from depthgate.people.database import Database
from depthgate.people.files import create_file
from depthgate.people.junk import JunkFilter

AUDIT_NAME = "audit.db"
HEAD_NAME = "audit.head"
BATCH = 1000  # bulk work holds the lock for this many entries, then lets a grant through
MAX_PROBLEMS = 20

Entry = tuple[float, str, str | None, str | None, str, str]  # time, kind, person, reason, actor, JSON detail


@dataclass(frozen=True)
class Event:
    id: int
    time: float
    kind: str
    person: str | None
    reason: str | None
    actor: str
    detail: dict[str, Any]


@dataclass(frozen=True)
class Verification:
    entries: int
    head: Link
    problems: list[str]  # the first few; none if the log is whole


class AuditLog:
    def __init__(self, state: Path, chain: Chain, clock: Callable[[], float]) -> None:
        self.db = Database(state / AUDIT_NAME, schema.AUDIT, patience_s=5)
        self.chain = chain
        self._head_path = state / HEAD_NAME
        self._clock = clock
        self._junk = JunkFilter(state, self.record)

    def record(
        self,
        kind: str,
        person: str | None = None,
        reason: str | None = None,
        actor: str = "",
        **detail: object,
    ) -> None:
        """On the disk when this returns. A grant must not be given if it raises."""
        self.append([self.entry(kind, person, reason, actor, **detail)])

    def record_junk(
        self, kind: str, person: str | None = None, reason: str | None = None, **detail: Any
    ) -> None:
        """For what anyone can cause without limit: only the first few are logged singly. Never raises."""
        self._junk.add(time.monotonic(), kind, person, reason, detail)

    def flush_junk(self) -> None:
        """Writes the counts whose period has ended. The kiosk calls it now and then."""
        self._junk.tick(time.monotonic())

    def entry(
        self,
        kind: str,
        person: str | None = None,
        reason: str | None = None,
        actor: str = "",
        **detail: object,
    ) -> Entry:
        return (
            float(self._clock()),
            str(kind),
            person,
            reason and str(reason),
            actor,
            json.dumps(detail, default=str),
        )

    def append(self, entries: Iterable[Entry], note: tuple[str, int] | None = None) -> None:
        """`note` is a name and a value that are saved together with the entries."""
        with self.db.writing() as sql:
            head = self._read_head()
            if head is None:
                entries = [self.entry(DAMAGE), *entries]
            # Carrying on from the mark turns a cut-off end into a gap that stays to be found.
            link = max(head or Link(), self.last(), key=lambda link: link.id)
            for entry in entries:
                link = self.chain.after(link, entry)
                sql.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (link.id, *entry, link.mac))
            if note:
                sql.execute("REPLACE INTO meta VALUES (?, ?)", note)
        # The mark may lag, but must never be ahead of what is committed. The next entry mends a lag.
        with suppress(DepthgateError, OSError), self.db.impatient(), self.db.writing():
            if link.id > (self._read_head() or Link()).id:
                self._write_head(link)

    def append_many(self, entries: Sequence[Entry]) -> None:
        for start in range(0, len(entries), BATCH):
            if start:
                let_others_write()
            self.append(entries[start : start + BATCH])

    def events(
        self,
        *,
        person: str | None = None,
        kind: str | None = None,
        reason: str | None = None,
        since: float | None = None,
        until: float | None = None,
        before_id: int | None = None,
        limit: int | None = 100,
    ) -> list[Event]:
        """Newest first. For the next page, pass the last event's id as `before_id`."""
        wanted = {
            "person = ?": person,
            # One person has far fewer entries than one kind or reason; a plus keeps SQLite off an index.
            "+kind = ?" if person or reason else "kind = ?": kind,
            "+reason = ?" if person else "reason = ?": reason,
            "time >= ?": since,
            "time < ?": until,
            "id < ?": before_id,
        }
        given = {test: value for test, value in wanted.items() if value is not None}
        rows = self.db.rows(
            "SELECT id, time, kind, person, reason, actor, detail FROM events "
            f"WHERE {' AND '.join(given) or 1} ORDER BY id DESC LIMIT ?",
            [*given.values(), -1 if limit is None else limit],
        )
        return [_event(*row) for row in rows]

    def was_granted(self, request_id: str) -> bool:
        query = (
            "SELECT 1 FROM events INDEXED BY grants_by_request "
            "WHERE kind = 'granted' AND json_extract(detail, '$.request_id') = ?"
        )
        return bool(self.db.value(query, [request_id]))

    def last(self) -> Link:
        rows = self.db.rows("SELECT id, CAST(mac AS BLOB) FROM events ORDER BY id DESC LIMIT 1")
        return Link(*rows[0]) if rows else self._start()

    def verify(self) -> Verification:
        with self.db.writing():  # so that the mark is not read while it is written
            head = self._read_head()
        problems = [] if head else [f"{self._head_path}, the mark of the log's end, is missing or forged"]
        with self.db.reading() as sql:
            rows = sql.execute("SELECT * FROM events ORDER BY id")
            problems += islice(self.chain.problems(self._start(), head or Link(), rows), MAX_PROBLEMS)
            return Verification(self.db.value("SELECT count(*) FROM events"), self.last(), problems)

    def drop_through(self, last_id: int) -> int:
        """Drops the oldest entries and signs where the log now starts. Gives their number."""
        dropped = 0
        while True:
            with self.db.writing() as sql:
                rows = self.db.rows(
                    "SELECT id, mac FROM events WHERE id <= ? ORDER BY id LIMIT ?", [last_id, BATCH]
                )
                if not rows:
                    return dropped
                start = Link(*rows[-1])
                dropped += sql.execute("DELETE FROM events WHERE id <= ?", [start.id]).rowcount
                sql.execute("REPLACE INTO meta VALUES ('start', ?)", [self.chain.sign("start", start)])
            let_others_write()

    def close(self) -> None:
        self._junk.flush()
        self.db.close()

    def _start(self) -> Link:
        return (
            self.chain.check("start", self.db.value("SELECT value FROM meta WHERE name = 'start'")) or Link()
        )

    def _read_head(self) -> Link | None:
        with suppress(OSError):
            return self.chain.check("head", self._head_path.read_bytes())
        return None

    def _write_head(self, link: Link) -> None:
        """In place: that needs no free space, and a write inside one sector is not torn by a power cut."""
        signed = self.chain.sign("head", link)
        if not create_file(self._head_path, signed):
            with os.fdopen(os.open(self._head_path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
                file.write(signed)
                file.truncate()


def _event(number: int, at: float, kind: str, person: str, reason: str, actor: str, detail: str) -> Event:
    try:
        datetime.fromtimestamp(at)  # refuses a time that no page could show
        return Event(number, float(at), kind, person, reason, actor, dict(json.loads(detail)))
    except (ValueError, TypeError, OverflowError, OSError) as error:
        raise DepthgateError(f"audit entry {number} is damaged: run `depthgate audit verify`") from error


def let_others_write() -> None:
    """A writer waiting for SQLite's lock polls for it, so it only gets in if the lock stays free a while."""
    time.sleep(0.03)

"""Erases unused faces and old events.

A kiosk's clock may say 1970 or 2099, so the calendar never decides this unattended. The store counts
its own age: the time that the kiosk has run, and short stops such as nights and weekends.
"""

from contextlib import suppress
from dataclasses import dataclass

from depthgate.errors import DepthgateError
from depthgate.people.activity import AGE_S
from depthgate.people.record import id_key
from depthgate.people.settings import RetentionSettings
from depthgate.people.store import Store

DAY_S = 86_400
LONGEST_COUNTED_STOP_S = 4 * DAY_S  # a longer one cannot be told from a wrong clock


@dataclass(frozen=True)
class Overdue:
    faces: dict[int, str]  # people by their face's serial
    last_event: int


def sweep(store: Store, settings: RetentionSettings, running_s: float) -> None:
    """`running_s` is the monotonic time since this process's previous sweep: 0 for its first."""
    age_s = _grow_older(store, running_s)
    db = store.activity.db
    faces = dict(store.tables.db.rows("SELECT serial, person FROM faces"))
    with db.writing() as sql:
        # A face with no record of use, as after the loss of that file, starts its time now.
        rows = ([person] for person in faces.values())
        sql.executemany(f"INSERT OR IGNORE INTO uses VALUES (?, NULL, {AGE_S})", rows)
    # A use is marked with the age at the sweep before it, so the time runs from the sweep after it.
    cut_off = "(SELECT max(age_s) FROM sweeps WHERE age_s <= ?)"
    idle = db.rows(f"SELECT person FROM uses WHERE age_s < {cut_off}", [age_s - settings.face_days * DAY_S])
    idle_keys = {id_key(person) for (person,) in idle}
    query = f"SELECT last_event FROM sweeps WHERE age_s = {cut_off}"
    last_event = db.value(query, [age_s - settings.event_days * DAY_S]) or 0
    overdue = {serial: person for serial, person in faces.items() if id_key(person) in idle_keys}
    erase(store, Overdue(overdue, last_event), actor="retention")
    longest_s = max(settings.face_days, settings.event_days) * DAY_S
    db.rows(f"DELETE FROM sweeps WHERE age_s < {cut_off}", [age_s - longest_s])


def overdue_by_calendar(store: Store, settings: RetentionSettings, now: float) -> Overdue:
    """For an operator who vouches for the clock: at a desk, or after a long time switched off."""
    faces = store.tables.db.rows("SELECT serial, person, consented_at FROM faces")
    idle = {
        serial: person
        for serial, person, consented_at in faces
        if max(consented_at, store.activity.last_use(person) or 0) < now - settings.face_days * DAY_S
    }
    query = "SELECT min(id) - 1 FROM events WHERE time >= ?"
    last_event = store.audit.db.value(query, [now - settings.event_days * DAY_S])
    return Overdue(idle, store.audit.last().id if last_event is None else last_event)


def erase(store: Store, overdue: Overdue, *, actor: str) -> int:
    """Gives the number of events dropped. The people stay, and can enrol again."""
    db, audit = store.tables.db, store.audit
    if overdue.faces:
        with db.writing() as sql:
            erased = [
                audit.entry("face_expired", person, actor=actor)
                for serial, person in overdue.faces.items()
                if sql.execute("DELETE FROM faces WHERE serial = ?", [serial]).rowcount
            ]
            audit.append_many(erased)
    if dropped := audit.drop_through(overdue.last_event):
        audit.record("events_expired", actor=actor, count=dropped)
    # Every time: it also finishes a removal that was killed just after it took effect.
    with suppress(DepthgateError), db.impatient():
        db.empty_journal()
    return dropped


def _grow_older(store: Store, running_s: float) -> float:
    now, db = store.tables.clock(), store.activity.db
    with db.writing() as sql:
        previous = db.rows("SELECT age_s, latest_time FROM sweeps ORDER BY age_s DESC LIMIT 1")
        age_s, latest_time = previous[0] if previous else (0.0, now)
        stop_s = now - latest_time
        age_s += running_s or (stop_s if 0 < stop_s <= LONGEST_COUNTED_STOP_S else 0)
        sql.execute(
            "REPLACE INTO sweeps VALUES (?, ?, ?)", [age_s, max(now, latest_time), store.audit.last().id]
        )
    return float(age_s)

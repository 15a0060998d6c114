"""Remembers who was removed, and whose face, so that no backup brings them back."""

import hashlib
import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from depthgate.people.database import Database
from depthgate.people.record import id_key

What = Literal["person", "face"]


class Removal(NamedTuple):
    subject: str  # a hash of the id
    what: What
    stamp: float


def subject(person_id: str) -> str:
    return hashlib.sha256(id_key(person_id)).hexdigest()


def add(db: Database, removals: Iterable[Removal]) -> None:
    with db.writing() as sql:
        sql.executemany(
            "INSERT INTO removals VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET stamp = max(stamp, excluded.stamp)",
            removals,
        )


def latest(db: Database, person_id: str, what: What) -> float:
    """Whatever was stamped up to this time is void. Removing a person voids their face too."""
    query = "SELECT max(stamp) FROM removals WHERE subject = ? AND what IN ('person', ?)"
    stamp: float | None = db.value(query, [subject(person_id), what])
    return -math.inf if stamp is None else stamp

"""Clears the way for a restore when the store or its key is lost or damaged. Nothing is deleted."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from depthgate.errors import DepthgateError
from depthgate.people import removals, schema
from depthgate.people.activity import ACTIVITY_NAME
from depthgate.people.audit import AUDIT_NAME, HEAD_NAME
from depthgate.people.chain import Chain
from depthgate.people.database import Database
from depthgate.people.files import make_folder
from depthgate.people.removals import Removal
from depthgate.people.store import STORE_NAME, Store, begin
from depthgate.people.vault import KEY_NAME, new_key


def why_unusable(state: Path) -> str | None:
    try:
        Store.open(state).close()
    except DepthgateError as error:
        return str(error)
    return None if _is_sound(state / STORE_NAME) else f"{state / STORE_NAME} is damaged"


def start_again(state: Path, chain_key: bytes) -> Path:
    """Moves the broken files into a new folder, which it gives, and leaves a store that holds only removals.

    The audit log stays if it is sound and belongs to the backup, whose `chain_key` then carries it on.
    """
    known_removals = _salvaged_removals(state)
    head = state / HEAD_NAME
    keep_log = (
        _is_sound(state / AUDIT_NAME) and head.exists() and Chain(chain_key).check("head", head.read_bytes())
    )
    broken = [STORE_NAME, KEY_NAME]
    broken += [] if keep_log else [AUDIT_NAME, HEAD_NAME]
    broken += [] if _is_sound(state / ACTIVITY_NAME) else [ACTIVITY_NAME]
    aside = state / f"set-aside-{time.time_ns()}"
    make_folder(aside)
    for name in broken:
        for path in list(state.glob(f"{name}*")):  # with its journal
            path.rename(aside / path.name)
    with closing(Database(state / STORE_NAME, schema.STORE)) as db, db.writing():
        removals.add(db, known_removals)
        begin(db, chain_key if keep_log else new_key())
    return aside


def _salvaged_removals(state: Path) -> list[Removal]:
    """They are in two files, and neither needs the key."""
    stored = _salvage(state / STORE_NAME, "SELECT subject, what, stamp FROM removals")
    logged = _salvage(
        state / AUDIT_NAME,
        "SELECT person, replace(kind, '_removed', ''), coalesce(json_extract(detail, '$.stamp'), time) "
        "FROM events WHERE kind IN ('person_removed', 'face_removed')",
    )
    return [
        *map(Removal._make, stored),
        *(Removal(removals.subject(person), *rest) for person, *rest in logged),
    ]


def _is_sound(path: Path) -> bool:
    return _salvage(path, "PRAGMA quick_check") == [("ok",)] and _salvage(path, "PRAGMA user_version") != [
        (0,)
    ]


def _salvage(path: Path, query: str) -> list[Any]:
    rows: list[Any] = []
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True)) as sql,
    ):
        rows.extend(sql.execute(query))  # keeps those before the damage
    return rows

"""Opens the state folder's people, faces and audit log."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from depthgate.errors import DepthgateError
from depthgate.people import schema
from depthgate.people.activity import Activity
from depthgate.people.audit import AUDIT_NAME, HEAD_NAME, AuditLog
from depthgate.people.chain import Chain, Link
from depthgate.people.database import Database
from depthgate.people.directory import Directory
from depthgate.people.faces import Faces
from depthgate.people.files import create_file, make_folder, write_file
from depthgate.people.groups import Groups
from depthgate.people.tables import Tables
from depthgate.people.vault import Vault, key_file, key_id, key_path, new_key, read_keys

STORE_NAME = "store.db"
CHAIN_KEY_PLACE = "key of the audit log"


class Store:
    """Threads may share one, but each call waits for the others: give slow work a store of its own."""

    def __init__(self, state: Path, tables: Tables) -> None:
        self.state = state
        self.tables = tables
        self.audit = tables.audit
        self.activity = tables.activity
        self.groups = Groups(tables)
        self.people = Directory(tables)
        self.faces = Faces(tables, self.people)

    @staticmethod
    def was_begun(state: Path) -> bool:
        """Also true of a store that has lost one of its files."""
        return (state / STORE_NAME).exists() or (state / AUDIT_NAME).exists()

    @classmethod
    def open(cls, state: Path, *, clock: Callable[[], float] = time.time, create: bool = True) -> Self:
        """Starts an empty store only where there never was one."""
        path = state / STORE_NAME
        begun = (state / AUDIT_NAME).exists()  # the last file that a new store gets
        if not path.exists():
            if begun:
                raise DepthgateError(f"{path} is missing: put it back, or restore a backup")
            if not create:
                raise DepthgateError(f"there is no store in {state}: enrol someone first, or give --state")
            make_folder(state)
        with ExitStack() as on_failure:
            db = Database(path, schema.STORE)
            on_failure.callback(db.close)
            if not db.value("SELECT count(*) FROM meta"):
                if begun:
                    raise DepthgateError(f"{path} is damaged: restore a backup")
                begin(db, new_key())
            vault = Vault(key_path(state))
            meta = dict(db.rows("SELECT name, value FROM meta"))
            vault.require(meta.get("key_id", b""))
            audit = AuditLog(state, Chain(vault.unseal(CHAIN_KEY_PLACE, meta.get("chain_key", b""))), clock)
            on_failure.callback(audit.close)
            store = cls(state, Tables(db, vault, audit, Activity(state), clock))
            on_failure.pop_all()
        return store

    def tighten(self, model_id: str) -> float:
        """The site's calibration. A new model keeps the strictest earlier one until it has its own."""
        steps = dict(self.tables.db.rows("SELECT model, tighten FROM calibrations"))
        return float(steps.get(model_id, max(steps.values(), default=0)))

    def set_tighten(self, model_id: str, tighten: float, *, actor: str) -> None:
        if not 0 <= tighten < math.inf:
            raise DepthgateError(f"calibration can only tighten the default, not move it by {tighten}")
        with self.tables.db.writing() as sql:
            sql.execute("REPLACE INTO calibrations VALUES (?, ?)", [model_id, float(tighten)])
            self.audit.record("calibrated", actor=actor, model=model_id, tighten=float(tighten))

    def close(self) -> None:
        self.audit.close()
        self.activity.db.close()
        self.tables.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def begin(db: Database, chain_key: bytes) -> None:
    """Gives a new store its keys, unless another process just has."""
    state = db.path.parent
    with db.writing() as sql:
        if db.value("SELECT count(*) FROM meta"):
            return
        path = key_path(state)
        create_file(path, key_file(new_key()))
        under_id = key_id(read_keys(path)[-1])
        sealed = Vault(path).seal(under_id, CHAIN_KEY_PLACE, chain_key)
        sql.executemany("INSERT INTO meta VALUES (?, ?)", [("key_id", under_id), ("chain_key", sealed)])
        if not (state / AUDIT_NAME).exists():
            write_file(state / HEAD_NAME, Chain(chain_key).sign("head", Link()))

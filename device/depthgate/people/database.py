"""One SQLite file: durable commits, readers that never wait, and failures as one clear line."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from depthgate.errors import DepthgateError
from depthgate.people.files import create_file

FORMAT_VERSION = 1
PAGE_BYTES = 4096


class Database:
    """Threads may share it. `schema` is the SQL that makes a new file."""

    def __init__(self, path: Path, schema: str, patience_s: float = 30) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._patience_ms = round(patience_s * 1000)
        if not path.exists():
            create_file(path, _new_file(schema))  # SQLite gives its journal this file's owner and mode
        with self._using():
            self._connection = sqlite3.connect(
                path, patience_s, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._connection.close()
                raise

    def _prepare(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise DepthgateError(
                f"{self.path} has format {version}, from a newer depthgate: upgrade this one"
            )
        if version < 1:
            raise DepthgateError(f"{self.path} is empty or damaged: put it back, or restore a backup")
        self.rows("PRAGMA synchronous = FULL")
        self.rows("PRAGMA secure_delete = ON")
        self.rows("PRAGMA foreign_keys = ON")
        self.rows("PRAGMA journal_size_limit = 8000000")

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with self._using():
            return self._connection.execute(query, values).fetchall()

    def value(self, query: str, values: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(query, values)
        return rows[0][0] if rows else None

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """Every query in the block sees the same state."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """All or nothing, and on the disk when the outermost block ends."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def impatient(self) -> Iterator[None]:
        """In the block, a write fails at once if another process is writing."""
        with self._using():
            self.rows("PRAGMA busy_timeout = 0")
            try:
                yield
            finally:
                self.rows(f"PRAGMA busy_timeout = {self._patience_ms}")

    def empty_journal(self) -> None:
        """The journal holds old copies of pages, so erased rows live on in it until this is done."""
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise DepthgateError(
                f"the change is saved, but another program is reading {self.path}, so erased data is still "
                "in its journal; the kiosk clears it within an hour of that program's end"
            )

    def close(self) -> None:
        with self._using():
            self._connection.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._using():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute(begin)
            with self._connection:
                yield self._connection

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                # With no room for its journal's index, SQLite only says "disk I/O error".
                full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_IOERR_SHMSIZE
                raise DepthgateError(f"{self.path}: {'the disk is full' if full else error}") from error
            except (UnicodeEncodeError, OverflowError) as error:
                raise DepthgateError(f"{self.path} cannot hold that value: {error}") from error


def _new_file(schema: str) -> bytes:
    """Made whole in memory, so that neither a kill nor a second process finds half a database."""
    with closing(sqlite3.connect(":memory:")) as draft:
        draft.executescript(
            f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA user_version = {FORMAT_VERSION}; {schema}"
        )
        image = draft.serialize()
    return image[:18] + b"\2\2" + image[20:]  # these two bytes of the header choose the write-ahead log

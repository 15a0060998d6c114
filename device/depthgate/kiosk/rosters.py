"""Keeps the loop's view of the store up to date. Faces load on a thread: a new model can take minutes."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from threading import Thread
from typing import Literal

from depthgate.decision.events import Roster
from depthgate.decision.gallery import Gallery
from depthgate.decision.judge import Judge
from depthgate.decision.visit import Visit
from depthgate.errors import DepthgateError
from depthgate.face.reader import FaceReader
from depthgate.people.gallery import LiveGallery
from depthgate.people.store import Store

Revision = tuple[int, int]


class Rosters:
    def __init__(
        self, store: Store, loaders_store: Store, reader: FaceReader, security: Literal["standard", "high"]
    ) -> None:
        self._store, self._model_id, self._security = store, reader.model_id, security
        self._load: Callable[[], Gallery] = LiveGallery(loaders_store, reader).current
        self._loading: tuple[Revision, Future[Gallery]] | None = None
        self._loaded: tuple[Revision, Gallery] | None = None
        self._tighten = store.tighten(self._model_id)
        self._judge = Judge.shipped(security, self._tighten)
        self._versions: object = None

    def mark_changed(self) -> None:
        """SQLite reports only other connections' writes."""
        self._versions = None

    def changed(self, patience_s: float) -> Roster | None:
        """A new roster if anything is different. Waits that long for faces that are still loading."""
        databases = (self._store.tables.db, self._store.activity.db)
        versions = [database.value("PRAGMA data_version") for database in databases]
        if versions == self._versions and not self._loading:
            return None
        self._versions = None  # if anything below fails, the next call tries again
        self._update_gallery(patience_s)
        if self._loaded is None:
            raise DepthgateError("the enrolled faces are still loading")
        if (tighten := self._store.tighten(self._model_id)) != self._tighten:
            self._judge, self._tighten = Judge.shipped(self._security, tighten), tighten
        (_, newest_face), gallery = self._loaded
        groups, lockouts = self._store.groups.all(), self._store.activity.lockouts()
        self._versions = versions
        return Roster(gallery, partial(Visit, self._judge, gallery), groups, lockouts, newest_face)

    def _update_gallery(self, patience_s: float) -> None:
        while True:
            if self._loading is None:
                revision = self._store.faces.revision()
                if self._loaded and self._loaded[0] == revision:
                    return
                self._loading = revision, _in_background(self._load)
            revision, future = self._loading
            if not wait([future], patience_s).done:
                return
            self._loading = None
            self._loaded, patience_s = (revision, future.result()), 0


def _in_background(load: Callable[[], Gallery]) -> Future[Gallery]:
    """Not an executor, whose threads would hold up a shutdown."""
    future: Future[Gallery] = Future()

    def run() -> None:
        try:
            future.set_result(load())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, name="faces", daemon=True).start()
    return future

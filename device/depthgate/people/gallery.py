"""The enrolled faces as one model sees them, kept up to date cheaply."""

import json
import logging
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Protocol

import numpy as np

from depthgate.decision.gallery import Gallery
from depthgate.errors import DepthgateError
from depthgate.frame import Floats
from depthgate.people.faces import TEMPLATE_TYPE, packed, template_place
from depthgate.people.store import Store
from depthgate.people.vault import Damaged

CACHE_BATCH = 50

log = logging.getLogger(__name__)


class TemplateMaker(Protocol):
    @property
    def model_id(self) -> str: ...

    def template(self, surfaces: bytes) -> Floats: ...


class LiveGallery:
    """Holds only templates of the reader's model. Those it lacks are rebuilt from the stored surfaces.

    A damaged face is logged and left out, so that it shuts out one person and not everyone. If that
    person was asked for by name in `only`, it is an error.
    """

    def __init__(self, store: Store, reader: TemplateMaker, only: Collection[str] | None = None) -> None:
        self._store = store
        self._reader = reader
        self._only = only
        self._row_of_serial: dict[int, int] = {}
        self._templates: Floats = np.empty((0, 0), np.float32)
        self._loaded: tuple[tuple[int, int], Gallery] | None = None

    def current(self) -> Gallery:
        """The same object as last time, unless a face has been added, replaced or erased."""
        revision = self._store.faces.revision()
        if self._loaded is None or self._loaded[0] != revision:
            self._loaded = revision, self._load()
        return self._loaded[1]

    def _load(self) -> Gallery:
        tables = self._store.tables
        tables.vault.require(tables.key_id())  # or else, after a rotation, a stale key would look like damage
        faces = self._listed()
        kept = [serial for serial in faces if serial in self._row_of_serial]
        new = {serial: person for serial, person in faces.items() if serial not in self._row_of_serial}
        serials = list(kept)
        templates = np.empty((len(faces), self._templates.shape[1]), np.float32)
        rows = [self._row_of_serial[serial] for serial in kept]
        if kept:
            np.take(self._templates, rows, axis=0, out=templates[: len(kept)], mode="clip")  # no second copy
        for serial, template in self._read(new):
            if not serials:
                templates = np.empty((len(faces), len(template)), np.float32)
            templates[len(serials)] = template
            serials.append(serial)
        self._templates = templates[: len(serials)]
        self._row_of_serial = {serial: row for row, serial in enumerate(serials)}
        return Gallery([faces[serial] for serial in serials], self._templates)

    def _listed(self) -> dict[int, str]:
        db = self._store.tables.db
        if self._only is None:
            return dict(db.rows("SELECT serial, person FROM faces"))
        query = "SELECT serial, person FROM faces WHERE person IN (SELECT value FROM json_each(?))"
        return dict(db.rows(query, [json.dumps(list(self._only))]))

    def _read(self, faces: dict[int, str]) -> Iterator[tuple[int, Floats]]:
        tables, model_id = self._store.tables, self._reader.model_id
        lacking = dict(faces)
        query = "SELECT serial, sealed FROM json_each(?) CROSS JOIN templates ON serial = value AND model = ?"
        with tables.db.reading() as sql:
            for serial, sealed in sql.execute(query, [json.dumps(list(faces)), model_id]):
                try:
                    template = tables.vault.unseal(template_place(faces[serial], model_id), sealed)
                except Damaged:
                    continue
                del lacking[serial]
                yield serial, np.frombuffer(template, TEMPLATE_TYPE)
        if len(lacking) > CACHE_BATCH:
            log.warning("rebuilding %d templates for model %s; this is done once", len(lacking), model_id)
        waiting = list(lacking.items())
        for start in range(0, len(waiting), CACHE_BATCH):
            yield from self._rebuild(dict(waiting[start : start + CACHE_BATCH])).items()

    def _rebuild(self, faces: dict[int, str]) -> dict[int, Floats]:
        rebuilt = {}
        for serial, person in faces.items():
            try:
                if face := self._store.faces.get(person):
                    rebuilt[serial] = self._reader.template(face.surfaces)
            except Damaged as error:
                if self._only is not None:
                    raise
                log.error("%s: enrol that person again", error)
        db = self._store.tables.db
        with (
            suppress(DepthgateError),
            db.impatient(),
            db.writing(),
        ):  # only a cache: no reason to wait or fail
            for serial, template in rebuilt.items():
                self._store.faces.cache(serial, faces[serial], self._reader.model_id, packed(template))
        return rebuilt

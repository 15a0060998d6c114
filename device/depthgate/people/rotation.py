"""Encrypts the whole store again under a new key, while the kiosk runs."""

import os
import stat
from pathlib import Path

from depthgate.errors import DepthgateError
from depthgate.people import pins
from depthgate.people.faces import surfaces_place, template_place
from depthgate.people.files import replacing
from depthgate.people.store import CHAIN_KEY_PLACE, Store
from depthgate.people.vault import key_file, key_id, new_key, read_keys

# For each table of secrets: its column, the query for its rows and their owners, and what binds each.
_SECRETS = (
    ("surfaces", "sealed", "SELECT serial, person FROM faces", surfaces_place),
    (
        "templates",
        "sealed",
        "SELECT serial, person, model FROM templates JOIN faces USING (serial)",
        template_place,
    ),
    ("pins", "sealed", "SELECT rowid, person FROM pins", pins.place),
    ("meta", "value", "SELECT rowid FROM meta WHERE name = 'chain_key'", lambda: CHAIN_KEY_PLACE),
)


def rotate_key(store: Store, *, actor: str) -> Path:
    """The file holds both keys until the store has changed over, so a kill at any moment loses nothing."""
    tables = store.tables
    db, path = tables.db, tables.vault.path
    if path.parent == Path(os.environ.get("CREDENTIALS_DIRECTORY", os.devnull)):
        raise DepthgateError("a systemd credential is a read-only copy: name its source in DEPTHGATE_KEY")
    with db.writing() as sql:
        key = new_key()
        _write_keys(path, [*read_keys(path), key])
        sql.execute("UPDATE meta SET value = ? WHERE name = 'key_id'", [key_id(key)])
        for table, column, owners, place_of in _SECRETS:
            for row, *owner in db.rows(owners):
                place = place_of(*owner)
                sealed = db.value(f"SELECT {column} FROM {table} WHERE rowid = ?", [row])
                sealed = tables.seal(place, tables.vault.unseal(place, sealed))
                sql.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [sealed, row])
        tables.audit.record("key_rotated", actor=actor)
    with db.writing():  # keeps another rotation out, and shows which key is now in use
        _write_keys(path, [key for key in read_keys(path) if key_id(key) == tables.key_id()])
    db.empty_journal()
    return path


def _write_keys(path: Path, keys: list[bytes]) -> None:
    """The key may lie outside the state folder, where its folder's owner is not its reader."""
    old = path.stat()
    with replacing(path.resolve()) as file:
        file.write(key_file(*keys))
        os.fchown(file.fileno(), old.st_uid, old.st_gid)
        os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))

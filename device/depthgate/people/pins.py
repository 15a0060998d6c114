"""PINs. No hash is slow enough to protect a few digits, so the salted hash is also encrypted."""

import hmac
import re
import secrets

from depthgate.errors import DepthgateError
from depthgate.people.tables import Tables

MIN_PIN_DIGITS = 4
MAX_PIN_DIGITS = 12
_SALT_BYTES = 16


def place(person_id: str) -> str:
    return f"PIN of {person_id}"


def digest(pin: str) -> bytes:
    if not re.fullmatch(f"[0-9]{{{MIN_PIN_DIGITS},{MAX_PIN_DIGITS}}}", pin):
        raise DepthgateError(f"a PIN is {MIN_PIN_DIGITS} to {MAX_PIN_DIGITS} digits")
    return _salted(secrets.token_bytes(_SALT_BYTES), pin)


def matches(stored: bytes, pin: str) -> bool:
    return hmac.compare_digest(stored, _salted(stored[:_SALT_BYTES], pin))


def read(tables: Tables, person_id: str) -> bytes | None:
    rows = tables.db.rows("SELECT person, sealed FROM pins WHERE person = ?", [person_id])
    return tables.vault.unseal(place(rows[0][0]), rows[0][1]) if rows else None


def write(tables: Tables, person_id: str, stored: bytes | None) -> None:
    if stored is None:
        tables.db.rows("DELETE FROM pins WHERE person = ?", [person_id])
    else:
        tables.db.rows("REPLACE INTO pins VALUES (?, ?)", [person_id, tables.seal(place(person_id), stored)])


def _salted(salt: bytes, pin: str) -> bytes:
    return salt + hmac.digest(salt, pin.encode(errors="replace"), "sha256")

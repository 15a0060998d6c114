"""Who may sign in to the console. There is no default login."""

import hashlib
import hmac
import re
import secrets
import threading
import unicodedata
from pathlib import Path

from depthgate.errors import DepthgateError
from depthgate.people.database import Database
from depthgate.people.files import make_folder

MIN_PASSWORD_CHARS = 12
MAX_PASSWORD_CHARS = 256
_MIN_DIFFERENT_CHARS = 5
_NAME = re.compile(r"\w[\w.@-]{0,63}")
_SCHEMA = "CREATE TABLE operators (name TEXT PRIMARY KEY, salt BLOB NOT NULL, hash BLOB NOT NULL)"
_hashing = threading.Lock()  # each hash takes 32 MB, and a core that the door may need


def login_name(text: str) -> str:
    """Tablets capitalise the first letter and add a space after it."""
    return text.strip().casefold()


def _hash(password: str, salt: bytes) -> bytes:
    typed = unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
    with _hashing:
        return hashlib.scrypt(typed, salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32)


def _new_secret(password: str) -> tuple[bytes, bytes]:
    if not MIN_PASSWORD_CHARS <= len(password) <= MAX_PASSWORD_CHARS:
        raise DepthgateError(f"a password needs {MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS} characters")
    if len(set(password)) < _MIN_DIFFERENT_CHARS:
        raise DepthgateError(f"a password needs at least {_MIN_DIFFERENT_CHARS} different characters")
    salt = secrets.token_bytes(16)
    return salt, _hash(password, salt)


class Operators:
    def __init__(self, state: Path) -> None:
        make_folder(state)
        self.database = Database(state / "operators.db", _SCHEMA)

    def names(self) -> list[str]:
        return [name for (name,) in self.database.rows("SELECT name FROM operators ORDER BY name")]

    def add(self, name: str, password: str) -> None:
        if not _NAME.fullmatch(login_name(name)):
            raise DepthgateError(f"{name!r} is not a login name: use up to 64 letters, digits and . @ - _")
        secret = _new_secret(password)
        with self.database.writing() as sql:
            if self.stamp(name):
                raise DepthgateError(f"{name!r} exists; `depthgate operator password` changes a password")
            sql.execute("INSERT INTO operators VALUES (?, ?, ?)", (login_name(name), *secret))

    def set_password(self, name: str, password: str) -> None:
        self._change(name, "UPDATE operators SET salt = ?, hash = ? WHERE name = ?", *_new_secret(password))

    def remove(self, name: str) -> None:
        self._change(name, "DELETE FROM operators WHERE name = ?")

    def stamp(self, name: str) -> bytes | None:
        """Differs once the password is changed or the login removed, which ends its sessions."""
        salt: bytes | None = self.database.value(
            "SELECT salt FROM operators WHERE name = ?", [login_name(name)]
        )
        return salt

    def check(self, name: str, password: str) -> bytes | None:
        """The login's stamp if the password is right. An unknown name takes as long as a known one."""
        rows = self.database.rows("SELECT salt, hash FROM operators WHERE name = ?", [login_name(name)])
        salt, expected = rows[0] if rows else (bytes(16), b"")
        return salt if hmac.compare_digest(_hash(password, salt), expected) else None

    def close(self) -> None:
        self.database.close()

    def _change(self, name: str, statement: str, *values: bytes) -> None:
        with self.database.writing() as sql:
            if not sql.execute(statement, (*values, login_name(name))).rowcount:
                raise DepthgateError(f"there is no operator named {name!r}")

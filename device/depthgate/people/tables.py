"""The open files and the key: what every part of the store works on."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from depthgate.people.activity import Activity
from depthgate.people.audit import AuditLog
from depthgate.people.database import Database
from depthgate.people.vault import Vault


@dataclass(frozen=True)
class Tables:
    """A change writes its audit entry inside its own transaction, so no change goes unlogged."""

    db: Database
    vault: Vault
    audit: AuditLog
    activity: Activity
    clock: Callable[[], float]

    def key_id(self) -> bytes:
        current: bytes = self.db.value("SELECT value FROM meta WHERE name = 'key_id'")
        return current

    def seal(self, place: str, secret: bytes) -> bytes:
        """Call it inside the transaction that stores the result: the key cannot be rotated meanwhile."""
        return self.vault.seal(self.key_id(), place, secret)

    def stamp_after(self, *earlier: float) -> float:
        """The time, but later than the changes that this one follows even if the clock has gone back."""
        return max(self.clock(), math.nextafter(max(earlier, default=-math.inf), math.inf))

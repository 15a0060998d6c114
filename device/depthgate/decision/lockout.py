"""Limits on guessing: one for each person, and one for the whole kiosk."""

from dataclasses import dataclass

FAILURES_PER_LOCK = 5
FIRST_LOCK_S = 60.0
LONGEST_LOCK_S = 3600.0


@dataclass(frozen=True)
class Lockout:
    """What the store keeps. It holds no time: the running kiosk times the lock on its monotonic
    clock, so that setting the date cannot end it, and a restart only begins it again."""

    failures: int = 0  # since the last grant
    locked: bool = False

    def after_failure(self) -> "Lockout":
        return Lockout(self.failures + 1, locked=(self.failures + 1) % FAILURES_PER_LOCK == 0)

    @property
    def lock_s(self) -> float:
        earlier_locks = max(self.failures // FAILURES_PER_LOCK - 1, 0)
        return min(FIRST_LOCK_S * 2.0 ** min(earlier_locks, 16), LONGEST_LOCK_S)

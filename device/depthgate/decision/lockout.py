"""Limits on guessing: one for each person, and one for the whole kiosk."""

from dataclasses import dataclass, replace

FAILURES_PER_LOCK = 5
FIRST_LOCK_S = 60.0
LONGEST_LOCK_S = 3600.0

KIOSK_FAILURES = 10
KIOSK_WINDOW_S = 300.0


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


@dataclass(frozen=True)
class Throttle:
    """After a run of failures, whoever was claimed, each further one brings a pause."""

    pause_s: float
    failed_s: tuple[float, ...] = ()

    def after_failure(self, now_s: float) -> "Throttle":
        # Pauses do not count toward the window, or waiting them out would earn a fresh run of tries.
        window_s = KIOSK_WINDOW_S + (self.pause_s * KIOSK_FAILURES if self._tripped else 0)
        recent = [time_s for time_s in self.failed_s if now_s - time_s < window_s]
        return replace(self, failed_s=(*recent, now_s)[-KIOSK_FAILURES:])

    def paused(self, now_s: float) -> bool:
        return self._tripped and now_s < self.failed_s[-1] + self.pause_s

    @property
    def _tripped(self) -> bool:
        return len(self.failed_s) == KIOSK_FAILURES

"""Time that passes only when it is told to."""

from dataclasses import dataclass
from typing import Protocol

from depthgate.doors.events import Clock


class SleepingClock(Clock, Protocol):
    """The `time` module, or a virtual clock."""

    def sleep(self, seconds: float, /) -> None: ...


@dataclass
class VirtualClock:
    start_s: float  # the calendar time when the monotonic clock read zero
    elapsed_s: float = 0.0

    def monotonic(self) -> float:
        return self.elapsed_s

    def time(self) -> float:
        return self.start_s + self.elapsed_s

    def sleep(self, seconds: float, /) -> None:
        self.elapsed_s += seconds

    def set_time(self, time_s: float) -> None:
        self.start_s = time_s - self.elapsed_s

"""What was done and seen in a soak. Times are on the machine's monotonic clock, which no fault touches."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Claim:
    request_id: str
    person: str  # whose id or badge was given
    visitor: str  # what kind of attempt it was meant to be
    sent_s: float


@dataclass(frozen=True)
class Result:
    request_id: str
    granted: bool
    reason: str


@dataclass(frozen=True)
class Opening:
    """One pulse of the relay."""

    request_id: str
    time_s: float


@dataclass(frozen=True)
class Entry:
    """A grant in the audit log."""

    request_id: str
    person: str
    unix_s: float  # by the kiosk's clock, which jumps


@dataclass
class Span:
    """From the first moment at which something may have been so, to the last."""

    face: str | None
    from_s: float
    until_s: float = math.inf


@dataclass
class Fault:
    kind: str
    loses_claims: bool  # it takes away the kiosk or the way to it
    loses_grants: bool  # it takes away the door or the way to it
    start_s: float
    end_s: float = math.inf
    starved_s: float = 0.0  # after the end, how long the processes that had to start waited for a processor


@dataclass(frozen=True)
class Sample:
    process: str
    pid: int
    memory_mb: float
    descriptors: int
    threads: int


@dataclass
class Record:
    claims: list[Claim] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    openings: list[Opening] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    scenes: list[Span] = field(default_factory=list)  # whose real face was alone before the sensor
    rights: dict[str, list[Span]] = field(default_factory=dict)  # by person: the face that may enter
    clock_offsets_s: list[float] = field(default_factory=list)  # each "kiosk's clock minus ours" there was
    troubles: list[str] = field(default_factory=list)  # crashes, tracebacks and commands that failed

"""Times jobs in turn, so that load and heat fall on all of them alike."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from depthgate.lab.progress import with_progress

Spans = Mapping[str, float]  # seconds, by row


@dataclass(frozen=True)
class Job:
    run: Callable[[], Spans]
    every: int = 1  # a slow job sits out most rounds


@dataclass(frozen=True)
class Row:
    name: str
    median_ms: float
    p99_ms: float


def timed(name: str, work: Callable[[], object], every: int = 1) -> Job:
    def run() -> Spans:
        began_s = time.perf_counter()
        work()
        return {name: time.perf_counter() - began_s}

    return Job(run, every)


def measure(jobs: Sequence[Job], rounds: int) -> list[Row]:
    """The order changes each round: a job finds the caches as the one before it left them."""
    spans_s: dict[str, list[float]] = defaultdict(list)
    names = [name for job in jobs for name in job.run()]  # the first run allocates, and is not counted
    order = random.Random(0)
    for number in with_progress(range(rounds), rounds, "timing rounds"):
        for job in order.sample(jobs, len(jobs)):
            if number % job.every == 0:
                for name, span_s in job.run().items():
                    spans_s[name].append(span_s)
    return [Row(name, *np.round(1000 * np.percentile(spans_s[name], [50, 99]), 3).tolist()) for name in names]

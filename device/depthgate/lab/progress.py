"""Says on standard error how far a long run has come."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

TERMINAL_EVERY_S, LOG_EVERY_S = 0.25, 5.0


def with_progress(items: Iterable[Item], total: int, what: str) -> Iterator[Item]:
    """A terminal gets one line that changes. A log gets a line now and then, and none from a short run."""
    terminal = sys.stderr.isatty()
    every_s, before, after = (TERMINAL_EVERY_S, "\r", "\x1b[K") if terminal else (LOG_EVERY_S, "", "\n")
    began_s = shown_s = time.monotonic()
    try:
        for done, item in enumerate(items, start=1):
            if (now_s := time.monotonic()) - shown_s >= every_s:
                left_s = (now_s - began_s) / done * (total - done)
                line = f"{what}: {done} of {total}, about {left_s:.0f} s left"
                print(before + line, end=after, file=sys.stderr, flush=True)
                shown_s = now_s
            yield item
    finally:
        if terminal:
            print(before, end=after, file=sys.stderr, flush=True)

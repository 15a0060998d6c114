"""Spreads work over this machine's cores."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from depthgate.errors import DepthgateError
from depthgate.lab.progress import with_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD_PER_WORKER = 8  # results that may wait for a slow one before them

_work: Callable[[Any], Any]  # in a worker


def cores() -> int:
    """Those this process may use, so `taskset` limits a run."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item], what: str) -> Iterator[Result]:
    """Results in order, with progress. `work` reaches each worker once, so it may carry large arrays."""
    cv2.setNumThreads(0)  # also ends OpenCV's threads, which a forked worker would wait for in vain
    workers = min(cores(), len(items))
    return with_progress(
        _in_pool(work, items, workers) if workers > 1 else map(work, items), len(items), what
    )


def _in_pool(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    pool = ProcessPoolExecutor(workers, initializer=_begin, initargs=(work,))
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(_do, item))
            if len(waiting) > AHEAD_PER_WORKER * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool as error:
        raise DepthgateError("a worker process was killed, perhaps for lack of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback
    cv2.setNumThreads(0)
    threadpool_limits(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker would wait for ever on a parent that was killed, as by a time limit in CI."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(item: Any) -> Any:
    return _work(item)

"""A process for SDK calls, which can hang or crash and must not take their caller with them."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from depthgate.capture.wire import Wire


class Child:
    """Runs a module with one end of a socket as its standard input."""

    def __init__(self, module: str, argument: str, silence_s: float, quiet: bool = False) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, argument],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL if quiet else None,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent
            )
        self.wire = Wire(ours, silence_s)

    def end(self, grace_s: float) -> str | None:
        """Hangs up, kills the process if it lingers, and says what went wrong with it, if anything."""
        self.wire.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_s)
        lingers = self._process.poll() is None
        self._process.kill()
        status = self._process.wait()
        if lingers or status == -signal.SIGALRM:
            return "an SDK call never returned"
        if status < 0:
            return f"the SDK crashed ({signal.strsignal(-status)})"
        return f"the SDK's process failed with status {status}" if status else None


def wire_to_parent() -> Wire:
    return Wire(socket.socket(fileno=0), timeout_s=None)


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Has the kernel end this process after that long. It works even while the SDK holds Python's lock."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)

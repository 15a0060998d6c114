"""Where the capture daemon listens."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

INSTALLED_STATE = Path("/var/lib/depthgate")
INSTALLED_SOCKET = Path("/run/depthgate-capture/frames.sock")


def socket_path(state: Path) -> Path:
    """In the state folder, except on an installed kiosk, whose capture user may not enter that folder."""
    return INSTALLED_SOCKET if state == INSTALLED_STATE else state / "frames.sock"


@contextmanager
def short_name(path: Path) -> Iterator[str]:
    """A name for `path` that fits in a socket address (107 bytes), however deep its folder lies."""
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)

"""Unix sockets in deep folders."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_ADDRESS_BYTES = 100


@contextmanager
def short_name(path: Path) -> Iterator[str]:
    """A name for `path` that fits in a socket address, however deep its folder lies."""
    if len(bytes(path)) <= MAX_ADDRESS_BYTES:  # what follows needs Linux, and the demo should not
        yield str(path)
        return
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)

"""Checks the name of a file to write before the work that fills it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from depthgate.errors import DepthgateError


def check_output(path: Path, suffixes: Sequence[str], recordings: Iterable[Path] = ()) -> None:
    if path.suffix.lower() not in suffixes:
        raise DepthgateError(f"{path} must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise DepthgateError(f"{path} cannot be written: its folder is missing or closed to this user")
    if path.suffix.lower() == ".png" and path.resolve().parent in map(Path.resolve, recordings):
        raise DepthgateError(f"{path} would be read as a frame of that recording: write it somewhere else")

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


def refuse_to_overwrite_state(target: Path, state: Path) -> None:
    if str(target) != "-" and target.resolve().is_relative_to(state.resolve()):
        raise DepthgateError(f"{target} is in the state folder: write it somewhere else")


def refuse_to_replace(target: Path, kind: str, *, is_that_kind: bool) -> None:
    """A command replaces its own earlier output. Any other file was named by mistake."""
    if not is_that_kind and target.is_file() and target.stat().st_size:
        raise DepthgateError(f"{target} exists and is not {kind}: choose another name, or delete it first")

"""A data set's nose-tip labels. They grade the finder afterwards; nothing that reads a frame sees them."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PureWindowsPath

from depthgate.errors import DepthgateError

LABELS_FILE = "nose-tips.csv"
COLUMNS = ("frame", "u", "v")
MAX_LABELS_BYTES = 100_000_000
MAX_TITLE_ROWS = 20

Pixel = tuple[float, float]


def read_labels(dataset: Path) -> dict[str, Pixel]:
    """By `label_key` of each frame's file. Empty if the data set has no labels."""
    path = next((path for path in dataset.iterdir() if path.name.lower() == LABELS_FILE), None)
    if path is None:
        return {}
    if path.stat().st_size > MAX_LABELS_BYTES:
        raise DepthgateError(f"{path} is larger than {MAX_LABELS_BYTES // 10**6} MB")
    data = path.read_bytes()
    try:
        return parse_labels(data.decode(json.detect_encoding(data)))
    except (ValueError, csv.Error) as error:
        raise DepthgateError(f"{path}: {error}") from error


def label_key(relative_path: str) -> str:
    """The same for either kind of slash and any letter case."""
    return PureWindowsPath(relative_path).as_posix().casefold()


def parse_labels(text: str) -> dict[str, Pixel]:
    labels: dict[str, Pixel] = {}
    for line, (frame, *place) in _records(text):
        try:
            u, v = (float(number.replace(",", ".")) for number in place if _unambiguous(number))
        except ValueError:
            raise ValueError(f"line {line}: u and v must be pixels such as 249.5, not {place}") from None
        if not frame or not math.isfinite(u + v):
            raise ValueError(f"line {line} needs a frame's file and a finite u and v")
        if labels.setdefault(label_key(frame), (u, v)) != (u, v):
            raise ValueError(f"line {line} gives {frame!r} a second, different label")
    if not labels:
        raise ValueError("it holds no labels")
    return labels


def _unambiguous(number: str) -> bool:
    return not re.fullmatch(r"[1-9],[0-9]{3}", number)  # a decimal comma, or a thousand pixels


def _records(text: str) -> Iterator[tuple[int, list[str]]]:
    """The three columns of each row under the header, by line number."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader)
        for row in islice(rows, MAX_TITLE_ROWS + 1):
            if set(COLUMNS) <= set(header := [cell.lower() for cell in row]):
                for cells in rows:
                    if any(cells) and cells != row and not cells[0].startswith("# "):
                        if any(cells[len(header) :]):
                            raise ValueError(f"line {reader.line_num} has more cells than the header")
                        named = dict(zip(header, cells, strict=False))
                        yield reader.line_num, [named.get(column, "") for column in COLUMNS]
                return
    raise ValueError(f"found no header with the columns {', '.join(COLUMNS)}")

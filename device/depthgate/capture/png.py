"""Decodes a 16-bit depth PNG, after checking everything that can be checked without decoding."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from depthgate.errors import DepthgateError
from depthgate.frame import Camera

SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_OVERHEAD_BYTES = 1 << 20  # allowed on top of the uncompressed pixels


def read_depth(path: Path, camera: Camera) -> NDArray[np.uint16]:
    with path.open("rb") as file:
        data = file.read(2 * camera.width * camera.height + MAX_OVERHEAD_BYTES)
        oversized = bool(file.read(1))
    try:
        _check_header(data, camera)
        if oversized:
            raise ValueError(f"is too large for a {camera.width}x{camera.height} frame")
        picture = b"".join([SIGNATURE, *_picture_chunks(data)])
        depth = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_UNCHANGED)
        if depth is None:
            raise ValueError("is damaged")
    except ValueError as problem:
        raise DepthgateError(f"{path} {problem}") from problem
    return depth.astype(np.uint16, copy=False)


def _check_header(data: bytes, camera: Camera) -> None:
    if not data:
        raise ValueError("is empty")
    if len(data) < 26 or data[:8] != SIGNATURE or data[12:16] != b"IHDR":
        raise ValueError("is not a PNG file, or is truncated")
    width, height, bits, colour = struct.unpack_from(">IIBB", data, 16)
    if bits != 16 or colour != 0:
        kind = "colour" if colour else "grey"
        raise ValueError(f"is {bits}-bit {kind}; depth must be 16-bit grey")
    if (width, height) != (camera.width, camera.height):
        raise ValueError(f"is {width}x{height}, but camera.json says {camera.width}x{camera.height}")


def _picture_chunks(data: bytes) -> Iterator[memoryview]:
    """Leaves out text and colour profiles, and finds damage first: libpng would print its own complaints."""
    view, start, kind = memoryview(data), len(SIGNATURE), b""
    while kind != b"IEND":
        end = start + 12 + int.from_bytes(view[start : start + 4])
        if end > len(data):
            raise ValueError("is truncated")
        if zlib.crc32(view[start + 4 : end - 4]) != int.from_bytes(view[end - 4 : end]):
            raise ValueError("is damaged: a checksum does not match")
        kind = data[start + 4 : start + 8]
        if kind in (b"IHDR", b"IDAT", b"IEND"):
            yield view[start:end]
        start = end

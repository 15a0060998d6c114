"""The formats of the benchmark databases, which no library reads."""

import gzip
import io
import re
import struct

import numpy as np

from depthgate.capture.scans.scan import MAX_FILE_BYTES, MAX_POINTS, Indices, Scan, check_count
from depthgate.errors import DepthgateError

ABS_NO_READING = -999_999


def parse_bnt(data: bytes) -> Scan:
    """Bosphorus: a binary range image of five planes, X, Y, Z and two texture coordinates."""
    rows, columns, no_reading, name_bytes = struct.unpack_from("<HHdH", data)
    check_count(rows * columns, MAX_POINTS, "points")
    (count,) = struct.unpack_from("<I", data, 14 + name_bytes)
    start = 18 + name_bytes
    if count != 5 * rows * columns or len(data) < start + 8 * count:
        raise DepthgateError(f"it does not hold the {rows} rows of {columns} points that it claims")
    points = np.frombuffer(data, "<f8", 3 * rows * columns, start).reshape(3, -1).T
    return Scan(np.where(points == no_reading, np.nan, points), columns=columns)


def parse_abs(data: bytes) -> Scan:
    """FRGC and UMB-DB: a text range image of four planes, a validity flag, X, Y and Z."""
    header = re.match(rb"\s*(\d{1,9})\s+rows\s+(\d{1,9})\s+columns\s+pixels[^:\n]*:", data, re.IGNORECASE)
    if not header:
        raise DepthgateError("it does not start with the lines 'N rows', 'N columns', 'pixels (flag X Y Z):'")
    rows, columns = int(header[1]), int(header[2])
    check_count(rows * columns, MAX_POINTS, "points")
    values = np.fromstring(data[header.end() :], sep=" ")
    if len(values) != 4 * rows * columns:
        raise DepthgateError(f"it holds {len(values):,} numbers, not 4 x {rows} x {columns}")
    planes = values.reshape(4, -1).T
    missing = (planes[:, :1] != 1) | (planes[:, 1:] == ABS_NO_READING)
    return Scan(np.where(missing, np.nan, planes[:, 1:]), columns=columns)


def parse_abs_gz(data: bytes) -> Scan:
    text = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise DepthgateError(f"it unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes")
    return parse_abs(text)


def parse_wrl(data: bytes) -> Scan:
    """GavabDB, and other VRML 1 or 2 files with one shape. Transforms are not applied."""
    text = re.sub(rb"#[^\r\n]*", b"", data).replace(b",", b" ")
    # The first pattern must not match the `point` list of a TextureCoordinate node.
    shapes = re.findall(rb"Coordinate(?<!TextureCoordinate)3?\s*\{\s*point\s*\[([^\[\]]*)\]", text)
    if len(shapes) != 1:
        raise DepthgateError(f"it holds {len(shapes)} lists of points, and a scan has one")
    points = np.fromstring(shapes[0].strip(), sep=" ").reshape(-1, 3)
    polygons = re.search(rb"coordIndex\s*\[([^\[\]]*)(\]?)", text)
    if not polygons:
        return Scan(points)
    if not polygons[2]:
        raise DepthgateError("its list of faces is cut short")
    return Scan(points, _fans(np.fromstring(polygons[1].strip(), np.intp, sep=" ")))


def _fans(corners: Indices) -> Indices:
    """Triangles from polygons whose corners stand in one list, each polygon ended by -1."""
    place = np.arange(len(corners))
    first = np.maximum.accumulate(np.where(corners == -1, place + 1, 0))
    last = place[place >= first + 2]
    return np.column_stack([corners[first[last]], corners[last - 1], corners[last]])

"""A depth buffer for triangles."""

from itertools import pairwise

import numpy as np

from depthgate.capture.scans.scan import Indices, Points
from depthgate.errors import DepthgateError

MAX_PIXEL_TESTS = 50_000_000  # a few huge triangles, repeated, would otherwise take hours
BATCH = 250_000


def rasterise(vertices: Points, triangles: Indices, rows: int, columns: int) -> Points:
    """The least z at each pixel centre, or NaN. A vertex is (column, row, z)."""
    nearest = np.full(rows * columns, np.inf)
    u, v, z = (np.ascontiguousarray(axis)[triangles.T] for axis in vertices.T)
    left, top = np.ceil(u.min(axis=0)).clip(0), np.ceil(v.min(axis=0)).clip(0)
    width = np.floor(u.max(axis=0)).clip(max=columns - 1) - left + 1
    height = np.floor(v.max(axis=0)).clip(max=rows - 1) - top + 1
    area = (u[1] - u[0]) * (v[2] - v[0]) - (u[2] - u[0]) * (v[1] - v[0])
    drawn = np.flatnonzero((width > 0) & (height > 0) & (np.abs(area) > 1e-9))
    counts = (width[drawn] * height[drawn]).astype(np.intp)
    if counts.sum() > MAX_PIXEL_TESTS:
        raise DepthgateError(f"its triangles span more than the limit of {MAX_PIXEL_TESTS:,} pixels")
    cuts = np.searchsorted(np.cumsum(counts), np.arange(0, counts.sum() + BATCH, BATCH), side="right")
    for start, stop in pairwise(cuts):
        count = counts[start:stop]
        t = np.repeat(drawn[start:stop], count)
        down, across = np.divmod(
            np.arange(len(t)) - np.repeat(np.cumsum(count) - count, count), width[t].astype(np.intp)
        )
        column, row = left[t] + across, top[t] + down
        du, dv = u[:, t] - column, v[:, t] - row
        first = (du[1] * dv[2] - du[2] * dv[1]) / area[t]
        second = (du[2] * dv[0] - du[0] * dv[2]) / area[t]
        third = 1 - first - second
        inside = np.minimum(np.minimum(first, second), third) >= -1e-9
        depth = first * z[0, t] + second * z[1, t] + third * z[2, t]
        np.minimum.at(nearest, (row * columns + column).astype(np.intp)[inside], depth[inside])
    return np.where(np.isfinite(nearest), nearest, np.nan).reshape(rows, columns)

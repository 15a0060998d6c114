"""A surface as a file holds it, and the limits on its size."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from depthgate.errors import DepthgateError

Points = NDArray[np.float64]
Indices = NDArray[np.intp]

MAX_FILE_BYTES = 256 * 2**20  # also after decompression
MAX_POINTS = 4_000_000
MAX_TRIANGLES = 8_000_000
MIN_POINTS = 100


@dataclass(frozen=True, eq=False)
class Scan:
    points: Points  # n by 3; NaN where the scanner had no reading
    triangles: Indices = field(default_factory=lambda: np.empty((0, 3), np.intp))  # none in a cloud
    columns: int | None = None  # set if the points are the rows of a range image

    def __post_init__(self) -> None:
        check_count(len(self.points), MAX_POINTS, "points")
        check_count(len(self.triangles), MAX_TRIANGLES, "triangles")
        if self.triangles.size and not 0 <= self.triangles.min() <= self.triangles.max() < len(self.points):
            raise DepthgateError(f"a face names a point that is not among its {len(self.points):,}")

    @property
    def seen(self) -> Points:
        """The points that have a reading."""
        return self.points[np.isfinite(self.points @ np.ones(3))]


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise DepthgateError(f"it claims {count:,} {what}; the limit is {limit:,}")

"""Plain meshes, from which bodies, clothes and rooms are made."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from depthgate.face.geometry import floats
from simulator.raster import Mesh


@cache
def _grid_triangles(rows: int, columns: int) -> NDArray[np.int32]:
    corner = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return np.vstack(
        [corner + np.array(step, np.int32) for step in ([0, 1, columns], [1, columns + 1, columns])]
    )


def sheet(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Mesh:
    """A surface through a grid of points."""
    points = floats(np.stack(np.broadcast_arrays(x, y, z), axis=-1))
    return Mesh(points.reshape(-1, 3), _grid_triangles(*points.shape[:2]))


@cache
def _ball(roundness: float) -> Mesh:
    around, along = np.meshgrid(np.linspace(0, 2 * np.pi, 33), np.linspace(0, np.pi, 17))
    ball = sheet(np.sin(along) * np.cos(around), np.cos(along), np.sin(along) * np.sin(around))
    return Mesh(floats(np.sign(ball.vertices_mm) * np.abs(ball.vertices_mm) ** roundness), ball.triangles)


def blob(centre_mm: ArrayLike, radii_mm: ArrayLike, roundness: float = 1.0) -> Mesh:
    """An ellipsoid, which becomes a box as `roundness` nears 0."""
    ball = _ball(roundness)
    return Mesh(ball.vertices_mm * floats(radii_mm) + floats(centre_mm), ball.triangles)

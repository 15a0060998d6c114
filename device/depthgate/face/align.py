"""Robust point-to-plane ICP against the mean face.

A point finds its plane by its cell on the cylinder, so there is no neighbour search. A few shape
modes are fitted with the pose: without them, a face unlike the mean aligns differently as its
visible part changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthgate.face import cylinder
from depthgate.face.geometry import Placement, floats, rotation_about
from depthgate.face.mean_face import MeanFace
from depthgate.frame import Floats

TOLERANCES_MM = (10, 6, 4, 4, 4)  # one for each step
POINTS = 900
FEWEST_POINTS = 60
SHAPE_PRIOR = 12.0
DAMPING = (3000.0,) * 3 + (1.0,) * 3  # per square radian and square millimetre


@dataclass(frozen=True, eq=False)
class Alignment:
    placement: Placement
    shape: Floats  # the weight of each of the mean face's modes
    agreement: float  # the share of the steady face's points that lie on the fitted face


def align(
    mean: MeanFace, camera_mm: Floats, start: Placement, tolerances_mm: Sequence[float] = TOLERANCES_MM
) -> Alignment | None:
    """None if too little of a face lies near `start`."""
    points = start.to_face(camera_mm[:: max(1, len(camera_mm) // (3 * POINTS))])
    planes, gap_mm = _look_up(mean, points)
    points = points[(planes[:, 4] > 0) & (np.abs(gap_mm) < 30)]
    if len(points) < FEWEST_POINTS:
        return None
    points = points[np.linspace(0, len(points) - 1, POINTS).astype(np.intp)]

    turn, origin_mm = start.camera_from_face, start.origin_mm
    shape = np.zeros(mean.modes_mm.shape[-1], np.float32)
    stiffness = np.diag([*DAMPING, *[SHAPE_PRIOR] * len(shape)])
    slopes = np.empty((6 + len(shape), POINTS), np.float32)
    for tolerance_mm in tolerances_mm:
        planes, gap_mm = _look_up(mean, points)
        (x, y, z), (nx, ny, nz) = points.T, planes.T[:3]
        slopes[0], slopes[1], slopes[2] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
        slopes[3:6], slopes[6:] = planes.T[:3], -planes.T[5:]
        misfit_mm = gap_mm + shape @ slopes[6:]
        weighted = slopes * (planes[:, 4] / (1 + (misfit_mm / tolerance_mm) ** 2) ** 2)
        step = floats(np.linalg.solve(weighted @ slopes.T + stiffness, -(weighted @ gap_mm)))
        nudge, shape = rotation_about(step[:3]), step[6:]
        points = points @ nudge.T + step[3:6]
        turn = turn @ nudge.T
        origin_mm = origin_mm - turn @ step[3:6]
    agreement = planes[:, 4] @ (np.abs(misfit_mm) < 5) / max(planes[:, 4].sum(), 1)
    return Alignment(Placement(floats(turn), floats(origin_mm)), shape, float(agreement))


def _look_up(mean: MeanFace, face_mm: Floats) -> tuple[Floats, Floats]:
    row, column, _ = cylinder.locate(face_mm)
    planes = mean.planes.take(cylinder.cells(row, column), axis=0)
    return planes, np.einsum("ij,ij->i", planes[:, :3], face_mm) - planes[:, 3]

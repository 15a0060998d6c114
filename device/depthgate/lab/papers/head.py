"""Cuts the nearest head out of a frame. The papers start from such a cut: their scans show little else."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np

from depthgate.face.geometry import Placement, floats, line_of_sight
from depthgate.frame import Floats, Frame
from depthgate.lab.papers.pictures import range_image, relief

PITCH_MM = 3.0
PICTURE_SHAPE, PIXEL_MM = (64, 80), 4.0
SPIKE_MM = 10
PROFILE_FROM_DEG = 62
FEWEST_POINTS = 500
BUST_DEPTH_MM, HEAD_HEIGHT_MM, WIDEST_HEAD_MM = 400, 265, 400


class Side(IntEnum):
    """Where the nose points in the picture. The value is the yaw in right angles."""

    LEFT = -1
    FRONTAL = 0
    RIGHT = 1


@dataclass(frozen=True, eq=False)
class Head:
    axes: Placement  # at the head's centre, with z along the line of sight
    points_mm: Floats  # in those axes

    @cached_property
    def z_mm(self) -> Floats:
        return range_image(self.points_mm, PICTURE_SHAPE, PIXEL_MM)

    @cached_property
    def relief(self) -> Floats:
        return relief(self.z_mm)


def cut_head(frame: Frame) -> Head | None:
    readings = frame.depth[::4, ::4]
    if not readings.any():
        return None
    near_mm = float(np.percentile(readings[readings > 0], 1)) * frame.camera.depth_unit_mm
    points_mm, patches = _smooth_patches(frame, near_mm)
    bodies = [points_mm[patches == patch] for patch in np.flatnonzero(np.bincount(patches) > FEWEST_POINTS)]
    tops = [body[body[:, 1] < body[:, 1].min() + 0.7 * HEAD_HEIGHT_MM] for body in bodies]
    tops = [top for top in tops if np.ptp(top[:, 0]) < WIDEST_HEAD_MM]
    if not tops:
        return None
    # In a profile the shoulder is the nearest thing, so the head is the highest patch, not the nearest.
    top = min(tops, key=lambda top: top[:, 1].min())
    centre_mm = floats([np.median(top[:, 0]), top[:, 1].min() + HEAD_HEIGHT_MM / 2, np.median(top[:, 2])])
    points_mm = points_mm[(np.abs(points_mm - centre_mm) < (160, HEAD_HEIGHT_MM / 2, 130)).all(axis=1)]
    if len(points_mm) < FEWEST_POINTS:
        return None
    centre_mm[:2] = np.percentile(points_mm[:, :2], [0.5, 99.5], axis=0).mean(axis=0)
    axes = Placement(line_of_sight(centre_mm), centre_mm)
    return Head(axes, axes.to_face(points_mm))


def _smooth_patches(frame: Frame, near_mm: float) -> tuple[Floats, np.typing.NDArray[np.intp]]:
    """The nearest points, without spikes, and the number of the unbroken patch that each is on."""
    camera = frame.camera
    columns, rows = (
        np.arange(0, size, max(1.0, PITCH_MM * focal / (near_mm + 100))).astype(np.intp)
        for size, focal in ((camera.width, camera.fx), (camera.height, camera.fy))
    )
    z = floats(frame.depth[np.ix_(rows, columns)]) * camera.depth_unit_mm
    near = (z > 0) & (z < near_mm + BUST_DEPTH_MM)
    # Flying pixels come in small clumps beside the head, and never fill a 3x3 square.
    square = np.ones((3, 3), np.uint8)
    smooth = cv2.morphologyEx(z, cv2.MORPH_GRADIENT, square) < 3 * SPIKE_MM
    solid = cv2.erode(near.astype(np.uint8), square) * smooth
    patches = cv2.dilate(floats(cv2.connectedComponents(solid)[1]), square, iterations=3)
    # The rim around the solid part holds a profile's nose tip.
    front_mm = cv2.erode(np.where(solid, z, np.float32(1e6)), square, iterations=3)
    back_mm = cv2.dilate(z * solid, square, iterations=3)
    row, column = np.nonzero(near & (z > front_mm - SPIKE_MM) & (z < back_mm + 2 * SPIKE_MM))
    rays = [(columns[column] - camera.cx) / camera.fx, (rows[row] - camera.cy) / camera.fy, np.ones(len(row))]
    return floats(np.column_stack(rays) * z[row, column, None]), patches[row, column].astype(np.intp)

"""The points of one head, cut from a frame and cleaned."""

import cv2
import numpy as np

from depthgate.face.geometry import Placement, floats, pixel_of
from depthgate.frame import Floats, Frame

HEAD_CENTRE_MM = floats([0, 0, 45])
REACH_MM = (105, 115)  # across and down from the centre
DEPTH_REACH_MM = 130
PITCH_MM = 1.9  # no sensor resolves finer, so a near or large frame costs no more than this
SPIKE_MM = 7
STEEPEST = 11  # depth across a 3x3 patch, in pixel widths; beyond it lie edges and flying pixels


def head_points_mm(frame: Frame, placement: Placement) -> Floats:
    """In camera coordinates, without spikes and without the pixels that straddle an edge."""
    camera = frame.camera
    centre_mm = placement.to_camera(HEAD_CENTRE_MM)
    z_mm = float(centre_mm[2])
    u, v = pixel_of(camera, centre_mm)
    # Off the axis, perspective stretches a head.
    slant_x, slant_y = np.hypot(1, centre_mm[:2] / z_mm).tolist()
    columns = _samples(u, camera.fx / z_mm, REACH_MM[0] * slant_x, camera.width)
    rows = _samples(v, camera.fy / z_mm, REACH_MM[1] * slant_y, camera.height)
    if min(len(rows), len(columns)) < 3:
        return np.empty((0, 3), np.float32)

    depth = frame.depth[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    z = floats(depth.take(rows - rows[0], 0).take(columns - columns[0], 1)) * camera.depth_unit_mm
    median = cv2.medianBlur(z, 3)
    patch = np.ones((3, 3), np.uint8)
    # A hole beside a pixel says nothing against it.
    spread = cv2.dilate(median, patch) - cv2.erode(np.where(median > 0, median, np.float32(1e6)), patch)
    good = (z > 0) & (np.abs(z - z_mm) < DEPTH_REACH_MM) & (np.abs(z - median) < SPIKE_MM)
    good &= spread < STEEPEST * max(PITCH_MM, z_mm / camera.fx)
    x = z * floats((columns - camera.cx) / camera.fx)
    y = z * floats((rows - camera.cy) / camera.fy)[:, None]
    return floats(np.stack([x[good], y[good], z[good]]).T)


def _samples(centre_px: float, px_per_mm: float, reach_mm: float, size_px: int) -> np.typing.NDArray[np.intp]:
    first = max(0, round(centre_px - reach_mm * px_per_mm))
    last = min(size_px - 1, round(centre_px + reach_mm * px_per_mm))
    return np.arange(first, last, max(1.0, PITCH_MM * px_per_mm)).astype(np.intp)

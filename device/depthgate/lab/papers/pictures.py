"""Range images: depth on a square grid, seen from straight ahead without perspective."""

import cv2
import numpy as np

from depthgate.face.geometry import floats
from depthgate.frame import Floats

LAYER_MM = 8  # points this close behind a pixel's nearest belong to the same surface


def range_image(points_mm: Floats, shape: tuple[int, int], pixel_mm: float) -> Floats:
    """Centred on x = y = 0, with small holes interpolated and NaN in large ones."""
    rows, columns = shape
    x, y, z = points_mm.T
    column, row = x / pixel_mm + columns / 2, y / pixel_mm + rows / 2
    inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
    pixel, z = row[inside].astype(np.intp) * columns + column[inside].astype(np.intp), z[inside]
    nearest = np.full(rows * columns, np.inf, np.float32)
    np.minimum.at(nearest, pixel, z)
    front = z < nearest[pixel] + LAYER_MM
    sums = [np.bincount(pixel[front], weights, rows * columns) for weights in (z[front], None)]
    binned = np.stack(sums, axis=-1, dtype=np.float32).reshape(rows, columns, 2)
    around = cv2.blur(binned, (3, 3))
    total_mm, count = (binned + 0.01 * around).transpose(2, 0, 1)
    seen = (binned[..., 1] > 0) | (cv2.blur(floats(binned[..., 1] > 0), (3, 3)) > 0.4)
    return floats(total_mm / np.where(seen, count, np.float32(np.nan)))


def relief(z_mm: Floats) -> Floats:
    """How far each pixel stands out, from -1 to 1. Unseen pixels count as background, so outlines show."""
    z_mm = np.nan_to_num(z_mm, nan=1e4)
    z_mm = np.minimum(z_mm, cv2.erode(z_mm, np.ones((9, 9), np.uint8)) + 45)
    near = floats(z_mm < 1e3)
    around_mm = cv2.GaussianBlur(z_mm * near, (0, 0), 2.5) / (cv2.GaussianBlur(near, (0, 0), 2.5) + 1e-6)
    return floats(np.tanh((around_mm - z_mm) * near / 8))

"""Draws what the kiosk makes of a frame: the nose tip, the aligned face and its four views."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LightSource
from matplotlib.figure import Figure, SubFigure

from depthgate.face import cylinder
from depthgate.face.reader import FaceReader
from depthgate.face.sighting import Sighting
from depthgate.face.surface import Surface
from depthgate.face.views import TURNS_DEG, VIEW_SHAPE
from depthgate.frame import Frame

UNSEEN = "0.12"
VIEW_RANGE = 3.0  # of the network's input


@dataclass(frozen=True, eq=False)
class Shot:
    caption: str
    frame: Frame
    sighting: Sighting


def save_picture(path: Path, reader: FaceReader, shots: Sequence[Shot]) -> None:
    """One row for each shot."""
    figure = Figure(figsize=(13, 3.3 * len(shots)), layout="constrained")
    for row, shot in zip(figure.subfigures(len(shots), 1, squeeze=False)[:, 0], shots, strict=True):
        _draw(row, reader, shot)
    figure.savefig(path, dpi=110)


def _draw(row: SubFigure, reader: FaceReader, shot: Shot) -> None:
    row.suptitle(shot.caption, x=0.005, horizontalalignment="left", fontsize=10, parse_math=False)
    panels = row.subplots(1, 2 + len(TURNS_DEG), width_ratios=[3, 1.5] + [1] * len(TURNS_DEG))
    for axes, title in zip(
        panels, ["frame and nose tip", "aligned face", *(f"view {turn}°" for turn in TURNS_DEG)], strict=True
    ):
        axes.set(xticks=[], yticks=[], facecolor=UNSEEN)
        axes.set_title(title, fontsize=10)
    _draw_frame(panels[0], shot.frame, shot.sighting)
    if (surface := shot.sighting.surface) is None:
        for axes in panels[1:]:
            axes.text(0.5, 0.5, "not made", color="white", horizontalalignment="center")
        return
    _draw_face(panels[1], surface)
    for axes, (average, _, left, right) in zip(panels[2:], reader.views_of([surface])[0], strict=True):
        seen = np.ma.masked_where(left + right < 0.05, average)
        axes.imshow(seen, cmap="RdBu_r", vmin=-VIEW_RANGE, vmax=VIEW_RANGE, aspect="auto")
        axes.set_box_aspect(VIEW_SHAPE[1] / VIEW_SHAPE[2])
    panels[2].set_xlabel(
        "red: fuller than the mean face; blue: hollower", loc="left", fontsize=9
    ).set_in_layout(False)


def _draw_frame(axes: Axes, frame: Frame, sighting: Sighting) -> None:
    depth_mm = np.ma.masked_equal(frame.depth, 0) * frame.camera.depth_unit_mm
    if sighting.nose_mm:  # the colours go to the head, and the room gets what is left
        near_mm, far_mm = sighting.nose_mm[2] - 20, sighting.nose_mm[2] + 260
    else:
        near_mm, far_mm = np.percentile(depth_mm.compressed(), [1, 95]) if depth_mm.count() else (0, 1)
    axes.imshow(depth_mm, cmap="viridis_r", vmin=near_mm, vmax=far_mm)
    axes.set_xlabel(f"yellow {near_mm:.0f} mm, purple {far_mm:.0f} mm or more, black unseen", fontsize=9)
    if sighting.nose_px:
        axes.plot(*sighting.nose_px, "+", color="red", markersize=11, scalex=False, scaley=False)


def _draw_face(axes: Axes, surface: Surface) -> None:
    """From the front, lit from above."""
    points_mm = cylinder.points_mm(surface.radius_mm)
    normals = np.cross(np.gradient(points_mm, axis=0), np.gradient(points_mm, axis=1)) * [1, -1, -1]
    seen = np.isfinite(normals).all(axis=-1) & np.isfinite(surface.radius_mm)
    light = (
        normals[seen] @ LightSource(azdeg=330, altdeg=55).direction / np.linalg.norm(normals[seen], axis=-1)
    )
    shade = np.full(seen.shape, np.nan)
    shade[seen] = light
    x_mm, y_mm, _ = cylinder.points_mm(np.where(seen, surface.radius_mm, np.float32(70))).transpose(2, 0, 1)
    axes.pcolormesh(
        x_mm, y_mm, shade, shading="gouraud", cmap=colormaps["copper"], vmin=0, vmax=1.1, rasterized=True
    )
    axes.set(xlim=(-85, 85), ylim=(100, -100), aspect="equal")

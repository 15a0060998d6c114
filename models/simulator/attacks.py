"""What an attacker can make from a victim's picture, or buy."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from depthgate.face import cylinder
from depthgate.face.geometry import Placement, floats
from depthgate.face.mean_face import MeanFace
from depthgate.frame import Camera, Floats, Frame
from simulator.heads import Heads
from simulator.looks import Look
from simulator.raster import Mesh, render_mm
from simulator.scenes import Habits, Visitor, moved, visit_path
from simulator.sensors import Sensor, measure
from simulator.shapes import sheet

PRINTS = ("flat", "bent", "folded", "nose_cut_out", "screen")
ATTACKS = (*PRINTS, "mask")


def prop(kind: str, rng: Generator) -> Mesh:
    """In the face coordinates of the person who holds it."""
    if kind == "mask":
        smooth_mm = gaussian_filter(MeanFace.load().radius_mm, rng.uniform(2.5, 4), mode="nearest")
        return sheet(*cylinder.points_mm(floats(smooth_mm + 14))[2:66, 10:-10].transpose(2, 0, 1))
    half_width, half_height = rng.uniform([75, 100], [110, 150])
    along, y = np.meshgrid(
        np.linspace(-half_width, half_width, 25), np.linspace(-half_height, half_height, 9)
    )
    x, z = along, np.zeros_like(along)
    if kind == "folded":
        angle = rng.uniform(0.2, 0.9)
        x, z = along * np.cos(angle), np.abs(along) * np.sin(angle)
    elif kind == "bent" or (kind == "nose_cut_out" and rng.random() < 0.7):
        radius = rng.uniform(75, 250)
        x, z = radius * np.sin(along / radius), radius * (1 - np.cos(along / radius))
    if kind != "screen":  # paper is never quite true
        z = z + rng.normal(0, 2) * np.sin(y / rng.uniform(40, 120) + along / rng.uniform(40, 120))
    # A cut-out lies against the lips and brow, and the wearer's own nose comes through.
    return sheet(x, y, z + (rng.uniform(9, 16) if kind == "nose_cut_out" else rng.uniform(-80, -5)))


def attack_meshes(
    kind: str, heads: Heads, head_mm: Floats, placement: Placement, rng: Generator
) -> list[Mesh]:
    return [*Visitor(heads, head_mm, Look(), rng).meshes(placement), moved(prop(kind, rng), placement)]


def film_attack(
    kind: str, heads: Heads, head_mm: Floats, sensor: Sensor, camera: Camera, frames: int, rng: Generator
) -> Iterator[Frame]:
    """The head behind the prop is the victim's own, which is the attacker's best case."""
    placement = visit_path(Habits(yaw_deg=15, pitch_deg=10), 1, rng)[0]
    exact_mm = render_mm(attack_meshes(kind, heads, head_mm, placement, rng), camera)
    visit_seed = int(rng.integers(2**32))
    return (measure(exact_mm, camera, sensor, rng, visit_seed) for _ in range(frames))

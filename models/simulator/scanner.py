"""Single scans such as the benchmark databases hold: a laser scanner, a neutral face, no glasses or cap."""

from dataclasses import replace

from numpy.random import Generator

from depthgate.face.geometry import Placement, floats
from depthgate.face.sighting import Pose
from depthgate.frame import Floats, Frame
from simulator.heads import Heads
from simulator.looks import Look
from simulator.raster import render_mm
from simulator.scenes import Visitor, window
from simulator.sensors import SENSORS, measure

HEAD_CENTRE_MM = floats([0, -10, 75])
NEUTRAL_EXPRESSION = 0.2  # nobody's face is the same twice


def scanner_scan(
    heads: Heads, head_mm: Floats, yaw_deg: float, rng: Generator, pitch_deg: float = 0.0
) -> tuple[Frame, Placement]:
    """A scan and its true placement. The sitter misses each angle by a few degrees, and has new hair."""
    pose = Pose(*(rng.normal([yaw_deg, pitch_deg, 0], [3, 5, 3])).tolist())
    truth = Placement.at([rng.normal(0, 20), rng.normal(0, 20), rng.uniform(700, 950)], pose)
    sensor = SENSORS["scanner"]
    camera = window(sensor.camera, truth.to_camera(HEAD_CENTRE_MM))
    visitor = Visitor(heads, head_mm, replace(Look.random(rng), glasses=False, cap=False), rng)
    meshes = visitor.meshes(truth, heads.expression(rng, rng.uniform(0, NEUTRAL_EXPRESSION)))
    return measure(render_mm(meshes, camera), camera, sensor, rng, int(rng.integers(2**32))), truth

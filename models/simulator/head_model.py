"""The ICT Face Model Light, read from its own folder or from one packed file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray

from depthgate.errors import DepthgateError
from depthgate.face.geometry import floats
from depthgate.frame import Floats

NOSE_TIP = 4857
SKIN_VERTICES = 11248
# Skin, the mouth's socket and the eyeballs' outer shells: all that a sensor sees.
VISIBLE = np.r_[:13294, 21451:22221, 23021:23791]
FACE_FROM_MODEL = floats([1, -1, -1])  # the model has y up and z out of the face


@dataclass(frozen=True, eq=False)
class HeadModel:
    """In face coordinates. Modes are offsets from the mean, by vertex."""

    mean_mm: Floats
    triangles: NDArray[np.int32]
    identity_mm: Floats
    expression_mm: Floats
    expression_names: list[str]


def read_obj_mm(path: Path) -> tuple[Floats, NDArray[np.int32]]:
    """Vertices in the file's own order, which every shape shares, and its polygons as triangles."""
    rows = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
    vertices_cm = [row[1:4] for row in rows if row[:1] == ["v"]]
    polygons = [[int(corner.split("/")[0]) - 1 for corner in row[1:]] for row in rows if row[:1] == ["f"]]
    return floats(vertices_cm) * 10, trimesh.geometry.triangulate_quads(polygons).astype(np.int32)


def _read_upstream(folder: Path) -> dict[str, NDArray[np.generic]]:
    neutral = folder / "generic_neutral_mesh.obj"
    mean, triangles = read_obj_mm(neutral)
    identities = sorted(folder.glob("identity*.obj"))
    expressions = sorted(set(folder.glob("*.obj")) - {neutral, *identities, *folder.glob("PupilDilate*")})
    return {
        "mean_mm": mean,
        "triangles": triangles,
        "identity_mm": np.stack([read_obj_mm(path)[0] - mean for path in identities]),
        "expression_mm": np.stack([read_obj_mm(path)[0] - mean for path in expressions]),
        "expression_names": np.array([path.stem for path in expressions]),
    }


def load_head_model(path: Path) -> HeadModel:
    if not path.exists():
        raise DepthgateError(f"no head model at {path}: give ICT-FaceKit's FaceXModel folder")
    arrays = _read_upstream(path) if path.is_dir() else np.load(path)
    mean = floats(arrays["mean_mm"])
    renumbered = np.full(len(mean), -1, np.int32)
    renumbered[VISIBLE] = np.arange(len(VISIBLE))
    triangles = renumbered[np.asarray(arrays["triangles"], dtype=np.int32)]
    return HeadModel(
        (mean[VISIBLE] - mean[NOSE_TIP]) * FACE_FROM_MODEL,
        triangles[triangles.min(axis=1) >= 0],
        np.ascontiguousarray(floats(arrays["identity_mm"][:, VISIBLE]) * FACE_FROM_MODEL),
        np.ascontiguousarray(floats(arrays["expression_mm"][:, VISIBLE]) * FACE_FROM_MODEL),
        [str(name) for name in arrays["expression_names"]],
    )

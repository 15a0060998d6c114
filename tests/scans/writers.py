"""Writes scans in the benchmark databases' layouts, and in the common formats as other programs save them."""

import gzip
import struct

import numpy as np


def bust(step_mm=2.0):
    """A range image of a face-like dome with a nose and a hole, rows top first. Millimetres, y up."""
    x, y = np.meshgrid(np.arange(-80, 81, step_mm), np.arange(100, -101, -step_mm))
    z = relief_mm(x, y)
    z[(x / 80) ** 2 + (y / 100) ** 2 > 1] = np.nan
    return np.where(np.isnan(z)[..., None], np.nan, np.dstack([x, y, z]))


def relief_mm(x, y):
    """The bump is above and to one side of the nose, so that a mirrored or upturned reading shows."""
    nose = 20 * np.exp(-(x**2 + y**2) / 300)
    bump = 8 * np.exp(-((x - 30) ** 2 + (y - 40) ** 2) / 300)
    return nose + bump - x**2 / 110 - y**2 / 400


def mesh(grid):
    """The points that have a reading, and the quads between them."""
    seen = np.isfinite(grid[..., 2])
    number = np.cumsum(seen).reshape(seen.shape) - 1
    whole = seen[:-1, :-1] & seen[1:, :-1] & seen[1:, 1:] & seen[:-1, 1:]
    corners = np.dstack([number[:-1, :-1], number[1:, :-1], number[1:, 1:], number[:-1, 1:]])
    return grid[seen], corners[whole]


def table(rows, form):
    return (form * len(rows)) % tuple(np.ravel(rows).tolist())


def bnt(grid):
    rows, columns, _ = grid.shape
    planes = np.zeros((5, rows, columns))
    planes[:3] = np.nan_to_num(grid[::-1], nan=-1e9).transpose(2, 0, 1)
    name = b"photo.png"
    header = struct.pack("<HHdH", rows, columns, -1e9, len(name)) + name + struct.pack("<I", planes.size)
    return header + planes.astype("<f8").tobytes()


def abs_text(grid):
    rows, columns, _ = grid.shape
    lines = [f"{rows} rows", f"{columns} columns", "pixels (flag X Y Z):"]
    lines.append(table(np.isfinite(grid[..., 2]).ravel(), "%d "))
    lines += [table(plane, "%.6g ") for plane in np.nan_to_num(grid, nan=-999999).reshape(-1, 3).T]
    return "\r\n".join([*lines, ""]).encode()


def abs_gz(grid):
    return gzip.compress(abs_text(grid), 1)


def wrl(grid):
    points, quads = mesh(grid)
    faces = table(quads[::2], "%d, %d, %d, %d, -1,\n") + table(
        quads[1::2][:, [0, 1, 2, 0, 2, 3]], "%d, %d, %d, -1,\n" * 2
    )
    return (
        "#VRML V1.0 ascii\nSeparator {\nTransform { scaleFactor 0.5 0.5 0.5 }\nCoordinate3 { point [\n"
        + table(points, "%.6g %.6g %.6g,\n")
        + "] }\nIndexedFaceSet { coordIndex [\n"
        + faces
        + "] }\n}\n"
    ).encode()


def obj(grid):
    points, quads = mesh(grid)
    return (table(points, "v %.6g %.6g %.6g\n") + table(quads + 1, "f %d %d %d %d\n")).encode()


def obj_cloud(grid):
    return table(mesh(grid)[0], "v %.6g %.6g %.6g\n").encode()


def obj_textured(grid):
    points, quads = mesh(grid)
    parts = ["mtllib missing.mtl\n", table(points, "v %.6g %.6g %.6g\n"), "vt 0 0\nvn 0 0 1\n"]
    for name, part in zip(("skin", "hair"), np.array_split(quads + 1, 2), strict=True):
        parts += [f"g {name}\nusemtl {name}\n", table(part, "f" + " %d/1/1" * 4 + "\n")]
    return "".join(parts).encode()


def _ply_header(encoding, points, faces):
    fields = "".join(f"property float {axis}\n" for axis in "xyz")
    lists = f"element face {faces}\nproperty list uchar int vertex_indices\n"
    return f"ply\nformat {encoding} 1.0\nelement vertex {points}\n{fields}{lists}end_header\n".encode()


def ply_text(grid):
    points, quads = mesh(grid)
    body = table(points, "%.6g %.6g %.6g\n") + table(quads, "4 %d %d %d %d\n")
    return _ply_header("ascii", len(points), len(quads)) + body.encode()


def ply_binary(grid):
    points, quads = mesh(grid)
    faces = np.zeros(2 * len(quads), [("corners", "u1"), ("index", "<i4", 3)])
    faces["corners"], faces["index"] = 3, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    header = _ply_header("binary_little_endian", len(points), len(faces))
    return header + points.astype("<f4").tobytes() + faces.tobytes()


def ply_cloud(grid):
    points = mesh(grid)[0]
    return _ply_header("binary_big_endian", len(points), 0) + points.astype(">f4").tobytes()


def _pcd_header(encoding, columns, rows):
    return (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
        f"WIDTH {columns}\nHEIGHT {rows}\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {columns * rows}\nDATA {encoding}\n"
    ).encode()


def pcd_text(grid):
    points = mesh(grid)[0]
    return _pcd_header("ascii", len(points), 1) + table(points, "%.6g %.6g %.6g\n").encode()


def pcd_binary(grid):
    return _pcd_header("binary", grid.shape[1], grid.shape[0]) + grid.astype("<f4").tobytes()


def pcd_compressed(grid):
    import lzf

    planes = grid.astype("<f4").transpose(2, 0, 1).tobytes()
    packed = lzf.compress(planes)
    header = _pcd_header("binary_compressed", grid.shape[1], grid.shape[0])
    return header + struct.pack("<II", len(packed), len(planes)) + packed


FORMATS = {
    "scan.bnt": bnt,
    "scan.abs": abs_text,
    "scan.abs.gz": abs_gz,
    "scan.wrl": wrl,
    "mesh.obj": obj,
    "cloud.obj": obj_cloud,
    "textured.obj": obj_textured,
    "text.ply": ply_text,
    "binary.ply": ply_binary,
    "cloud.ply": ply_cloud,
    "text.pcd": pcd_text,
    "binary.pcd": pcd_binary,
    "compressed.pcd": pcd_compressed,
}
TEXT = ["scan.abs", "scan.wrl", "mesh.obj", "cloud.obj", "text.ply", "text.pcd"]

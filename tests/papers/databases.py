"""Simulated databases, in the licensed ones' file formats, names and folders."""

from depthgate.capture.scans.frames import to_scan
from tests.scans import writers

# For each scan of person p: its path, yaw and pitch. The last of each is in no protocol.
LAYOUTS = {
    "gavabdb": [
        ("cara{p}_frontal1.wrl", 0, 0),
        ("cara{p}_frontal2.wrl", 0, 0),
        ("cara{p}_arriba.wrl", 0, 25),
        ("cara{p}_abajo.wrl", 0, -25),
        ("cara{p}_izquierda.wrl", -90, 0),
        ("CARA{p}_DERECHA.WRL", 90, 0),
        ("cara{p}_risa.wrl", 0, 0),
    ],
    "bosphorus": [
        ("bs{p:03}/bs{p:03}_N_N_0.bnt", 0, 0),
        ("bs{p:03}/bs{p:03}_N_N_1.bnt", 0, 0),
        ("bs{p:03}/bs{p:03}_YR_R20_0.bnt", 20, 0),
        ("bs{p:03}/bs{p:03}_YR_L90_0.bnt", -90, 0),
        ("bs{p:03}/bs{p:03}_PR_SU_0.bnt", 0, 10),
        ("bs{p:03}/bs{p:03}_E_ANGER_0.bnt", 0, 0),
    ],
    "umbdb": [
        ("{p:04}/{p:05}1_{p:04}_F_NE_F.abs", 0, 0),
        ("{p:04}/{p:05}2_{p:04}_F_NE_F.abs", 0, 0),
        ("{p:04}/{p:05}0_{p:04}_F_NE_O.abs", 0, 0),
    ],
    "frgc": [
        ("Spring2003range/042{p:02}d99.abs.gz", 0, 0),
        ("Fall2003range/042{p:02}d436.abs.gz", 0, 0),
        ("Spring2004range/042{p:02}d502.abs", 0, 0),
        ("Spring2004range/042{p:02}d503.ppm", 0, 0),
    ],
}
WRITERS = {"wrl": writers.wrl, "bnt": writers.bnt, "abs": writers.abs_text, "gz": writers.abs_gz}
SCANNER_Z_MM = {"gavabdb": -450, "bosphorus": 800, "umbdb": 0, "frgc": -900}


def range_image(frame, shift_mm=0):
    """Millimetres, y up and z toward the scanner."""
    return to_scan(frame).points.reshape(*frame.depth.shape, 3) * (1, -1, -1) + (0, 0, shift_mm)


def write_database(folder, database, scan_of, people):
    for person in range(1, people + 1):
        for take, (name, yaw_deg, pitch_deg) in enumerate(LAYOUTS[database]):
            path = folder / name.format(p=person)
            path.parent.mkdir(parents=True, exist_ok=True)
            if take == len(LAYOUTS[database]) - 1:
                path.write_bytes(b"never read")
            else:
                grid = range_image(scan_of(person, yaw_deg, pitch_deg, take)[0], SCANNER_Z_MM[database])
                path.write_bytes(WRITERS[path.suffix[1:].lower()](grid))
    return folder

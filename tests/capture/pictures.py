"""Small made-up depth pictures. They show no face; these tests are about carrying pixels."""

import numpy as np

from depthgate.capture.folder import write_recording
from depthgate.frame import Camera, Frame

CAMERA = Camera(64, 48, 60.0, 62.0, 30.5, 25.0, depth_unit_mm=1.0)


def picture(seed, camera=CAMERA):
    return np.random.default_rng(seed).integers(400, 900, (camera.height, camera.width), dtype=np.uint16)


def recording(folder, count=3, camera=CAMERA):
    write_recording(folder, (Frame(picture(n, camera), camera, captured_s=n / 30) for n in range(count)))
    return folder


def same_pictures(frames, seeds):
    return np.array_equal([frame.depth for frame in frames], [picture(seed) for seed in seeds])

import json

import cv2
import numpy as np
import pytest

from depthgate.capture.folder import write_recording
from depthgate.capture.lens import rotate
from depthgate.capture.recordings import open_recording
from depthgate.frame import Camera, Frame
from tests.capture.pictures import CAMERA, picture


def points(frame):
    rows, columns = np.indices(frame.depth.shape)
    x, y = (columns - frame.camera.cx) / frame.camera.fx, (rows - frame.camera.cy) / frame.camera.fy
    return np.dstack([x, y, np.ones_like(x)]) * frame.depth[..., None]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_turns_the_scene_rigidly_and_clockwise(degrees):
    frame = Frame(picture(0), CAMERA)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    clockwise = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])  # y points down

    expected = np.rot90(points(frame) @ clockwise.T, -degrees // 90)

    assert points(rotate(frame, degrees)) == pytest.approx(expected)


def test_distortion_in_a_camera_file_means_what_it_means_to_opencv(tmp_path):
    camera, coefficients = Camera(320, 240, 300.0, 310.0, 155.0, 122.0, 1.0), [0.2, -0.1, 0.01, -0.02, 0.05]
    depth = picture(0, camera)
    write_recording(tmp_path / "visit", [Frame(depth, camera)])
    (tmp_path / "visit" / "camera.json").write_text(json.dumps(vars(camera) | {"distortion": coefficients}))
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    maps = cv2.initUndistortRectifyMap(matrix, np.array(coefficients), None, matrix, (320, 240), cv2.CV_32F)

    (frame,) = open_recording(tmp_path / "visit")

    assert np.mean(frame.depth == cv2.remap(depth, *maps, cv2.INTER_NEAREST)) > 0.999
    assert np.mean(frame.depth == depth) < 0.5

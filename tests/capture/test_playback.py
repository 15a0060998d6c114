"""RealSense files, written and played by the real SDK."""

import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from depthgate.capture import playback
from depthgate.capture.recordings import open_recording
from depthgate.errors import DepthgateError
from tests.capture.pictures import CAMERA, picture, same_pictures
from tests.capture.rig import need_sdk

rs = need_sdk()

from tests.capture.software_camera import SoftwareCamera  # noqa: E402

COUNT = 60  # more than the socket and the SDK can hold between them


def record(path, count):
    camera = SoftwareCamera([(CAMERA, 30)])
    camera.sensor.set_option(rs.option.depth_units, 0.0001)
    recorder = rs.recorder(str(path), camera.device)
    camera.sensor.open(camera.profiles[0])
    camera.sensor.start(rs.frame_queue(1))
    for seed in range(count):
        camera.push(picture(seed), stamp_s=1000 + seed / 30)
    camera.sensor.stop()
    camera.sensor.close()
    del recorder
    return path


@pytest.fixture(scope="module")
def db3(tmp_path_factory):
    return record(tmp_path_factory.mktemp("sdk") / "visit.db3", COUNT)


def players():
    return [child for child in psutil.Process().children() if "playback_process" in " ".join(child.cmdline())]


def test_a_slow_reader_gets_every_frame_and_none_is_live(db3):
    stream = open_recording(db3)
    frames = [next(stream)]
    time.sleep(1)
    frames += stream

    assert same_pictures(frames, range(COUNT))
    assert {(frame.camera, frame.live) for frame in frames} == {(replace(CAMERA, depth_unit_mm=0.1), False)}
    assert frames[-1].captured_s == pytest.approx((COUNT - 1) / 30, abs=0.001)


def test_a_reader_that_stops_early_leaves_no_process(db3):
    stream = open_recording(db3)
    next(stream)
    assert players()

    del stream

    assert not players()


def test_a_real_d435_recording_plays(shared_data):
    frames = list(open_recording(shared_data / "real-scenes" / "d435-room.bag"))

    assert [frame.depth.shape for frame in frames] == [(480, 640)] * 2
    assert frames[0].camera.fx == pytest.approx(390.43, abs=0.01)


@pytest.mark.parametrize(("name", "kept"), [("empty.BAG", 0), ("cut.db3", 9000)])
def test_a_damaged_file_gets_one_line(db3, tmp_path, capfd, name, kept):
    (tmp_path / name).write_bytes(db3.read_bytes()[:kept])

    with pytest.raises(DepthgateError, match=rf"{name} cannot be played: .+\Z"):
        list(open_recording(tmp_path / name))

    assert capfd.readouterr().err == ""


def test_damage_in_the_middle_is_not_mistaken_for_the_end(db3, tmp_path):
    copy = shutil.copy(db3, tmp_path / "copy.db3")
    with closing(sqlite3.connect(copy)) as file, file:
        pictures = file.execute("SELECT id FROM messages WHERE length(data) > 4000").fetchall()
        file.execute("UPDATE messages SET data = substr(data, 1, 60) WHERE id = ?", pictures[2])

    with pytest.raises(DepthgateError, match="Failed to read next frame"):
        list(open_recording(copy))


def test_a_player_that_stops_answering_is_killed(db3, monkeypatch):
    monkeypatch.setattr(playback, "SILENCE_S", 0.001)  # less than any process needs to start

    with pytest.raises(DepthgateError, match="cannot be played"):
        list(open_recording(db3))

    assert not players()

"""The steps of recovery that a software device cannot show."""

import socket
from contextlib import closing

import pytest

from depthgate.capture import sensor_process
from depthgate.capture.sensor import NoSensor
from depthgate.capture.settings import CaptureSettings
from depthgate.capture.wire import Wire


class MuteSensor:
    resets = 0

    def read(self, timeout_s):
        return None

    def plugged_in(self):
        return True

    def reset(self):
        self.resets += 1


def absent(settings):
    raise NoSensor("nothing there")


@pytest.fixture
def wires(monkeypatch):
    monkeypatch.setattr("signal.setitimer", lambda *_: None)  # pytest's own time-out uses that timer
    ours, theirs = socket.socketpair()
    with closing(Wire(ours, 5)) as child, closing(Wire(theirs, 5)) as daemon:
        yield child, daemon


def test_a_sensor_that_opens_but_never_sends_is_reset(wires, monkeypatch):
    monkeypatch.setattr(sensor_process, "FIRST_FRAME_S", 0.01)
    monkeypatch.setattr(sensor_process, "GIVE_UP_S", 0.005)
    sensor = MuteSensor()

    sensor_process._stream(wires[0], sensor, rotation=0)

    assert sensor.resets == 1
    assert "stalled" in wires[1].receive().state.detail


def test_a_new_usb_device_ends_the_search_so_that_a_fresh_sdk_looks(wires, monkeypatch):
    monkeypatch.setattr(sensor_process, "LOOK_EVERY_S", 0)
    monkeypatch.setattr(sensor_process, "_device_nodes", iter([set(), set(), {"new"}]).__next__)

    assert sensor_process._wait_for_sensor(wires[0], CaptureSettings(), [absent]) is None
    assert wires[1].receive().state.detail == "nothing there"


def test_a_missing_sdk_does_not_hide_the_other_kind_of_sensor():
    def realsense(settings):
        raise ImportError("libusb-1.0.so.0: cannot open shared object file")

    assert isinstance(
        sensor_process.connect(CaptureSettings(), [realsense, lambda _: MuteSensor()]), MuteSensor
    )
    with pytest.raises(NoSensor, match=r"realsense support does not load \(libusb.*; nothing there"):
        sensor_process.connect(CaptureSettings(), [realsense, absent])


def test_an_sdk_that_is_not_installed_names_its_extra():
    def openni(settings):
        raise ModuleNotFoundError("No module named 'openni'")

    with pytest.raises(NoSensor, match=r"the extra depthgate\[openni\] is not installed"):
        sensor_process.connect(CaptureSettings(), [openni])

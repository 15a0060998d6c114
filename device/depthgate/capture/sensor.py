"""What a sensor adapter provides. Adapters run in the sensor process only."""

from collections.abc import Mapping
from typing import Protocol, TypeVar

from depthgate.capture.lens import Distortion
from depthgate.capture.wire import SensorState
from depthgate.errors import DepthgateError
from depthgate.frame import Frame


class NoSensor(DepthgateError):
    """Nothing of this kind is plugged in, or its library is missing."""


class Sensor(Protocol):
    """A streaming sensor."""

    state: SensorState
    lens: Distortion | None

    def read(self, timeout_s: float) -> Frame | None: ...
    def plugged_in(self) -> bool: ...
    def reset(self) -> None: ...
    def close(self) -> None: ...


DeviceT = TypeVar("DeviceT")


def choose(kind: str, by_serial: Mapping[str, DeviceT], serial: str | None) -> tuple[str, DeviceT]:
    """Never guesses between two sensors: the other may face another door."""
    found = ", ".join(sorted(by_serial))
    if not by_serial:
        raise NoSensor(f"no {kind} sensor is plugged in")
    if serial is None and len(by_serial) > 1:
        raise DepthgateError(f"several {kind} sensors are plugged in ({found}); set capture.serial")
    serial = serial or found
    if serial not in by_serial:
        raise NoSensor(f"no {kind} sensor has the serial {serial}; found {found}")
    return serial, by_serial[serial]

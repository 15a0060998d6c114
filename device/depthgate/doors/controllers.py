"""Presets for off-the-shelf controllers: the command that unlocks each, and how it reports back."""

import json
from abc import abstractmethod
from ipaddress import IPv4Address
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from depthgate.doors.devices import Device, Topic, json_at

LockState = Literal["open", "locked"]

MAX_OPEN_S = 60


class Controller(Device):
    # Any other preset relies on a timer set in the device, which `depthgate door check` must see work.
    command_carries_duration: ClassVar[bool] = False
    # Such a device says nothing to an unlock that finds it open already.
    reports_changes_only: ClassVar[bool] = True
    relock_advice: ClassVar[str] = "set a timer in the controller"

    @abstractmethod
    def unlock(self) -> tuple[str, str]:
        """The topic and payload that open the door."""

    @abstractmethod
    def report_topics(self) -> tuple[str, ...]: ...

    @abstractmethod
    def lock_state(self, report: bytes) -> LockState | None:
        """None for a report about something else."""


def _state(said: Any, *, opened: Any, locked: Any) -> LockState | None:
    return "open" if said == opened else "locked" if said == locked else None


class Shelly(Controller):
    """Generation 2 and later. `topic` is the device's MQTT prefix."""

    preset: Literal["shelly"]
    relay: Annotated[int, Field(ge=0, le=7)] = 0
    open_s: Annotated[float, Field(ge=0.1, le=MAX_OPEN_S)] = 3.0
    command_carries_duration = True
    reports_changes_only = False
    relock_advice = "turn on RPC status notifications in its MQTT settings"

    def unlock(self) -> tuple[str, str]:
        # The reply goes to <src>/rpc, so this src keeps it among the device's own topics.
        params = {"id": self.relay, "on": True, "toggle_after": self.open_s}
        call = {"id": 1, "src": f"{self.topic}/depthgate", "method": "Switch.Set", "params": params}
        return f"{self.topic}/rpc", json.dumps(call)

    def report_topics(self) -> tuple[str, ...]:
        return f"{self.topic}/depthgate/rpc", f"{self.topic}/events/rpc"

    def lock_state(self, report: bytes) -> LockState | None:
        if json_at(report, "result", "was_on") is not None:
            return "open"
        return _state(json_at(report, "params", f"switch:{self.relay}", "output"), opened=True, locked=False)


class Tasmota(Controller):
    """`topic` is the device's Topic setting; its PulseTime relocks."""

    preset: Literal["tasmota"]
    relay: Annotated[int, Field(ge=1, le=8)] = 1
    reports_changes_only = False
    relock_advice = "set its PulseTime (30 is 3 s)"

    def unlock(self) -> tuple[str, str]:
        return f"cmnd/{self.topic}/POWER{self.relay}", "ON"

    def report_topics(self) -> tuple[str, ...]:
        return (f"stat/{self.topic}/RESULT",)

    def lock_state(self, report: bytes) -> LockState | None:
        # A device with one relay leaves the number out.
        said = json_at(report, f"POWER{self.relay}") or (self.relay == 1 and json_at(report, "POWER"))
        return _state(said, opened="ON", locked="OFF")


class EspHome(Controller):
    """`topic` is `<node>/lock/<id>`; an automation on the node relocks."""

    preset: Literal["esphome"]
    relock_advice = "give the lock an on_unlock automation with a delay and lock.lock"

    def unlock(self) -> tuple[str, str]:
        return f"{self.topic}/command", "UNLOCK"

    def report_topics(self) -> tuple[str, ...]:
        return (f"{self.topic}/state",)

    def lock_state(self, report: bytes) -> LockState | None:
        return _state(report, opened=b"UNLOCKED", locked=b"LOCKED")


class Zigbee2Mqtt(Controller):
    """`topic` is `zigbee2mqtt/<friendly name>`; the lock's auto-relock relocks."""

    preset: Literal["zigbee2mqtt"]
    relock_advice = "turn on the lock's auto-relock"

    def unlock(self) -> tuple[str, str]:
        return f"{self.topic}/set", json.dumps({"state": "UNLOCK"})

    def report_topics(self) -> tuple[str, ...]:
        return (self.topic,)

    def lock_state(self, report: bytes) -> LockState | None:
        return _state(json_at(report, "lock_state"), opened="unlocked", locked="locked")


class EspRfid(Controller):
    """`topic` is the device's MQTT topic. It drops, in silence, a command that lacks its own `ip`."""

    preset: Literal["esp-rfid"]
    ip: IPv4Address
    reports_changes_only = False
    relock_advice = (
        "choose the momentary lock type; only with its Home Assistant option on does it report a relock"
    )

    def unlock(self) -> tuple[str, str]:
        return f"{self.topic}/cmd", json.dumps({"cmd": "opendoor", "doorip": str(self.ip)})

    def report_topics(self) -> tuple[str, ...]:
        return f"{self.topic}/send", f"{self.topic}/tag", f"{self.topic}/io/lock0", f"{self.topic}/io/lock"

    def lock_state(self, report: bytes) -> LockState | None:
        if json_at(report, "username") == "MQTT":
            return "open"
        return _state(report, opened=b"UNLOCKED", locked=b"LOCKED")


class Generic(Controller):
    """Sends `payload` to `topic`, and compares whole payloads on `state_topic`."""

    preset: Literal["generic"]
    payload: str
    state_topic: Topic
    open_payload: str
    locked_payload: str

    def unlock(self) -> tuple[str, str]:
        return self.topic, self.payload

    def report_topics(self) -> tuple[str, ...]:
        return (self.state_topic,)

    def lock_state(self, report: bytes) -> LockState | None:
        return _state(report.strip(), opened=self.open_payload.encode(), locked=self.locked_payload.encode())


AnyController = Annotated[
    Shelly | Tasmota | EspHome | Zigbee2Mqtt | EspRfid | Generic, Field(discriminator="preset")
]

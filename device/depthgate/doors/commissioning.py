"""Trials that an installer runs with the real devices, beside a running kiosk or without one."""

import queue
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from pydantic import ValidationError

from depthgate.doors.confirmations import CONFIRM_WITHIN_S
from depthgate.doors.controllers import MAX_OPEN_S, Controller
from depthgate.doors.diagnosis import broker_problem, visitor_name
from depthgate.doors.gateway import ROUND_TRIP_S
from depthgate.doors.grants import GRANT_LIFE_S, NONCE_LIFE_S
from depthgate.doors.link import Link
from depthgate.doors.messages import Nonce
from depthgate.doors.settings import DoorsConfig
from depthgate.doors.topics import Topics
from depthgate.errors import DepthgateError, Refusal

SWIPE_WITHIN_S = 60

Found = TypeVar("Found")


@dataclass(frozen=True)
class Heard:
    topic: str
    payload: bytes
    retained: bool


class Ear:
    """A link, and all that it hears on some topics."""

    def __init__(self, config: DoorsConfig, topics: Iterable[str]) -> None:
        self._heard: queue.SimpleQueue[Heard] = queue.SimpleQueue()
        handlers = {topic: partial(self._hear, topic) for topic in topics}
        self.link = Link(config.mqtt, visitor_name(), Topics.live(config.kiosk_id).probe, handlers)

    def _hear(self, topic: str, payload: bytes, retained: bool) -> None:
        self._heard.put(Heard(topic, payload, retained))

    def so_far(self) -> list[Heard]:
        return [self._heard.get() for _ in range(self._heard.qsize())]

    def first(self, find: Callable[[Heard], Found | None], within_s: float) -> Found | None:
        """Skips retained messages: they tell of the past."""
        deadline_s = time.monotonic() + within_s
        while (left_s := deadline_s - time.monotonic()) > 0:
            try:
                heard = self._heard.get(timeout=left_s)
            except queue.Empty:
                break
            if not heard.retained and (found := find(heard)):
                return found
        return None


@contextmanager
def _listening(config: DoorsConfig, topics: Iterable[str]) -> Iterator[Ear]:
    ear = Ear(config, topics)
    with ear.link:
        if problem := broker_problem(config) or (None if ear.link.settle() else "the broker does not answer"):
            raise DepthgateError(problem)
        yield ear


def seconds_until_relock(config: DoorsConfig, controller: Controller) -> float:
    """Opens the door once. Raises Refusal unless the controller reports that, and then a relock."""
    command_topic, command = controller.unlock()

    def reports(state: str, heard: Heard) -> bool:
        return heard.topic in controller.report_topics() and controller.lock_state(heard.payload) == state

    with _listening(config, [command_topic, *controller.report_topics()]) as ear:
        if any(heard.retained and heard.topic == command_topic for heard in ear.so_far()):
            raise Refusal(
                f"a retained message on {command_topic} can open the door at every restart: clear it"
            )
        if not ear.link.round_trip(ROUND_TRIP_S):
            raise DepthgateError("the broker is too slow to answer, so nothing was sent")
        ear.link.publish(command_topic, command, expiry_s=GRANT_LIFE_S)
        if not ear.first(partial(reports, "open"), CONFIRM_WITHIN_S):
            silence = f"nothing on {controller.report_topics()[0]} answered the command on {command_topic}"
            raise Refusal(f"it did not report opening: {ear.link.state.problem or silence}")
        opened_s = time.monotonic()
        if not ear.first(partial(reports, "locked"), MAX_OPEN_S):
            raise Refusal(f"no relock in {MAX_OPEN_S} s. LOCK THE DOOR NOW, then {controller.relock_advice}")
        return time.monotonic() - opened_s


def nonce_of_the_door(config: DoorsConfig) -> Nonce | None:
    """None if no door that checks grants is listening."""
    with _listening(config, [Topics.live(config.kiosk_id).door_nonce]) as ear:
        try:
            return ear.first(lambda heard: Nonce.model_validate_json(heard.payload), NONCE_LIFE_S)
        except ValidationError as error:
            raise Refusal("the door's nonce message does not fit its schema") from error


def next_badge(config: DoorsConfig, on_ready: Callable[[], None]) -> str:
    """The canonical number of the next badge shown to any reader."""
    readers = {topic: reader for reader in config.readers for topic in reader.swipe_topics()}
    if not readers:
        raise DepthgateError("the configuration has no [[readers]]")

    def badge_in(heard: Heard) -> str | None:
        try:
            return readers[heard.topic].badge(heard.payload)
        except ValueError as error:
            raise Refusal(f"reader {readers[heard.topic].topic}: {error}; check its format") from error

    with _listening(config, readers) as ear:
        on_ready()
        if badge := ear.first(badge_in, SWIPE_WITHIN_S):
            return badge
    raise Refusal(f"no swipe in {SWIPE_WITHIN_S} s on {', '.join(readers)}: check the topic and the ACL")

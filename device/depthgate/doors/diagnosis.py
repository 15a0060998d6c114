"""Asks the broker, once, whether the kiosk could use it."""

import queue
import secrets

from depthgate.doors.connection import CONNECT_TIMEOUT_S
from depthgate.doors.events import LinkState
from depthgate.doors.link import SILENCE_S, Link
from depthgate.doors.settings import DoorsConfig
from depthgate.doors.topics import Topics
from depthgate.errors import DepthgateError


def visitor_name() -> str:
    """A client id of its own, so that a running kiosk keeps its connection."""
    return f"depthgate-check-{secrets.token_hex(3)}"


def broker_problem(config: DoorsConfig) -> str | None:
    """Tries the address, TLS, the login and a round trip under the kiosk's live topics."""
    states: queue.SimpleQueue[LinkState] = queue.SimpleQueue()
    try:
        with Link(config.mqtt, visitor_name(), Topics.live(config.kiosk_id).probe, {}, on_state=states.put):
            return states.get(timeout=4 * (CONNECT_TIMEOUT_S + SILENCE_S)).problem
    except DepthgateError as error:
        return str(error)
    except queue.Empty:
        return f"broker {config.mqtt.host}:{config.mqtt.port}: it does not answer"

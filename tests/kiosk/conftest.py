import pytest

from tests.doors.broker import Listener, Mosquitto


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def listener(broker):
    with Listener(broker.settings) as listener:
        yield listener

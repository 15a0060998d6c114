import pytest

from tests.doors.broker import Listener, Mosquitto


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def listener(broker):
    with Listener(broker.settings) as listening:
        yield listening


@pytest.fixture
def config_file(broker, tmp_path, monkeypatch):
    """Writes the configuration that commands will read: this broker, and the tables given."""

    def write(tables=""):
        path = tmp_path / "kiosk.toml"
        path.write_text(f"[mqtt]\nport = {broker.port}\n{tables}")
        monkeypatch.setenv("DEPTHGATE_CONFIG", str(path))

    return write

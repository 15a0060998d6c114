import pytest


@pytest.fixture
def config_file(broker, tmp_path, monkeypatch):
    """Writes the configuration that commands will read: this broker, and the tables given."""

    def write(tables=""):
        path = tmp_path / "kiosk.toml"
        path.write_text(f"[mqtt]\nport = {broker.port}\n{tables}")
        monkeypatch.setenv("DEPTHGATE_CONFIG", str(path))

    return write

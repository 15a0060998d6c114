"""Where the capture daemon listens."""

from pathlib import Path

INSTALLED_STATE = Path("/var/lib/depthgate")
INSTALLED_SOCKET = Path("/run/depthgate-capture/frames.sock")


def socket_path(state: Path) -> Path:
    """In the state folder, except on an installed kiosk, whose capture user may not enter that folder."""
    return INSTALLED_SOCKET if state == INSTALLED_STATE else state / "frames.sock"

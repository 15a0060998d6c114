"""`depthgate capture`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from depthgate.cli.options import with_state_and_config
from depthgate.notify import notify, on_stop, start_logging

if TYPE_CHECKING:
    from depthgate.config import Config


@click.command()
@with_state_and_config
def command(state: Path, config: "Config") -> None:
    """Stream a depth sensor to the kiosk.

    Waits for a missing sensor and recovers from a failing one. Runs until stopped.
    """
    from depthgate.capture.daemon import serve

    start_logging()
    on_stop(sys.exit)
    try:
        serve(config.capture, state)
    finally:
        notify("STOPPING=1")

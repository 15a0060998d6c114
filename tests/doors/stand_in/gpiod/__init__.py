"""The real libgpiod bindings with a file for a chip: each level that is set becomes a line of it.

Like some real boards, it keeps its level when the process that set it dies.
"""

import fcntl
import sysconfig
from pathlib import Path

__path__ = [str(Path(sysconfig.get_path("platlib")) / "gpiod")]

from gpiod.line import Direction, Value
from gpiod.line_settings import LineSettings

__all__ = ["LineSettings", "request_lines"]


class request_lines:
    def __init__(self, path, config, consumer):
        [(offset, self._settings)] = config.items()
        assert self._settings.direction == Direction.OUTPUT
        self._chip = Path(path).open("r+", buffering=1)  # noqa: SIM115
        fcntl.flock(self._chip, fcntl.LOCK_EX | fcntl.LOCK_NB)  # a line has one owner
        self._chip.seek(0, 2)
        self.set_value(offset, self._settings.output_value)

    def set_value(self, offset, value):
        high = (value == Value.ACTIVE) != self._settings.active_low
        print(f"{offset}={'high' if high else 'low'}", file=self._chip)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._chip.close()

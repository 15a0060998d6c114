"""Runs checks by name."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from depthgate.config import Config
from depthgate.doctor.finding import Finding
from depthgate.doctor.machine import clock, configuration, kiosk, models, store
from depthgate.doctor.network import broker, tls
from depthgate.doctor.permissions import permissions
from depthgate.doctor.sensor import sensor
from depthgate.errors import DepthgateError, in_one_line

CHECKS: dict[str, Callable[[Config, Path], Iterator[Finding]]] = {
    check.__name__: check
    for check in (configuration, models, store, clock, sensor, broker, tls, permissions, kiosk)
}


def examine(names: Sequence[str], config: Config, state: Path) -> Iterator[tuple[str, Finding]]:
    """With no names, every check. One that breaks does not stop the others."""
    if unknown := [name for name in names if name not in CHECKS]:
        raise DepthgateError(f"there is no check {unknown[0]!r}; choose from {', '.join(CHECKS)}")
    for name in names or CHECKS:
        try:
            for finding in CHECKS[name](config, state):
                yield name, finding
        except OSError as error:
            yield name, Finding("fail", f"cannot check: {in_one_line(error)}", "Run this as root.")

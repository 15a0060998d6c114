"""The flags that settle a scan file's units and axes, for every command that takes a recording."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def scan_options(command: Command) -> Command:
    """Adds --scan-units and --scan-axes. They reach the scan reader through the environment."""
    for flag, choices, subject in (
        ("--scan-axes", ["camera", "y-up"], "Axes"),
        ("--scan-units", ["mm", "cm", "m"], "Units"),
    ):
        command = click.option(
            flag,
            type=click.Choice(choices, case_sensitive=False),
            callback=_export,
            expose_value=False,
            help=f"{subject} of scan files, where they cannot be worked out.",
        )(command)
    return command


def _export(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is None:
        return
    variable = f"DEPTHGATE_{option.name}".upper()
    before = os.environ.get(variable, "")
    os.environ[variable] = value
    context.call_on_close(lambda: os.environ.update({variable: before}))

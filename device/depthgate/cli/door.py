"""`depthgate door`: the reference controller, its keys, and trials of real controllers and readers."""

import json
import time
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TextIO

import click

from depthgate.cli.options import (
    Command,
    json_option,
    print_json,
    with_config,
    with_state,
    with_state_and_config,
)
from depthgate.cli.terminal import actor
from depthgate.doors import commissioning, samples
from depthgate.doors.checks import Checks
from depthgate.doors.controllers import MAX_OPEN_S, Controller
from depthgate.doors.gpio import GpioRelay, Line
from depthgate.doors.keyring import Keyring
from depthgate.doors.keys import SigningKey, jwk_set, read_public_keys
from depthgate.doors.reference import OPEN_S, ReferenceDoor
from depthgate.doors.relay import Relay, SimulatedRelay
from depthgate.doors.settings import DoorsConfig
from depthgate.doors.topics import Topics
from depthgate.errors import DepthgateError, Refusal
from depthgate.notify import Watchdog, notify, on_stop, start_logging


class RunsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0].startswith("-") and args[0] not in ctx.help_option_names:
            args = ["run", *args]
        return super().parse_args(ctx, args)


@click.group(cls=RunsByDefault)
def command() -> None:
    """The reference door controller, grant keys, and trials of controllers and readers.

    The word `run` may be left out: depthgate door --keys door.jwks --line 17
    """


def with_line(function: Command) -> Command:
    for option in (
        click.option("--active-low", is_flag=True, help="The relay closes when the line is low."),
        click.option("--chip", default="/dev/gpiochip0", show_default=True),
        click.option("--line", "offset", type=click.IntRange(0, 65535), help="The relay's GPIO line."),
    ):
        function = option(function)
    return function


@command.command()
@click.option("--keys", "key_file", type=Path, metavar="FILE", help="From `depthgate door keys export`.")
@with_line
@click.option("--open-s", type=click.FloatRange(0.1, MAX_OPEN_S), default=OPEN_S, show_default=True)
@click.option("--simulate", is_flag=True, help="Log openings and switch nothing.")
@click.option("--replay", is_flag=True, help="Simulate a door on the replay topics, with the test key.")
@with_config
def run(
    key_file: Path | None,
    offset: int | None,
    chip: str,
    active_low: bool,
    open_s: float,
    simulate: bool,
    replay: bool,
    config: DoorsConfig,
) -> None:
    """Verify grants and pulse a relay."""
    if [offset is not None, simulate or replay].count(True) != 1:
        raise DepthgateError("give --line for a real relay, or else --simulate or --replay")
    if not key_file and not replay:
        raise DepthgateError("give --keys: the file that `depthgate door keys export` writes on the kiosk")
    trusted = read_public_keys(key_file) if key_file else [SigningKey.for_tests().public]
    topics = Topics(config.kiosk_id, is_live=not replay)
    switch: AbstractContextManager[Relay] = (
        nullcontext(SimulatedRelay()) if offset is None else GpioRelay(Line(chip, offset, active_low))
    )
    start_logging()
    stops: list[bool] = []
    on_stop(lambda: stops.append(True))
    # The relay is let go first: leaving the broker can take seconds, and the lock must not wait for that.
    with ExitStack() as link, switch as relay:
        door = link.enter_context(ReferenceDoor(config.mqtt, topics, trusted, relay, open_s))
        notify("READY=1")
        watchdog = Watchdog()
        while not stops:
            door.check()
            watchdog.feed(time.monotonic())
            time.sleep(0.1)


@command.command()
@with_line
def lock(offset: int | None, chip: str, active_low: bool) -> None:
    """Switch the relay off, once the controller has stopped."""
    if offset is None:
        raise DepthgateError("give --line")
    Line(chip, offset, active_low).switch_off()


@command.command()
@click.argument("topic", required=False)
@with_state_and_config
def check(topic: str | None, state: Path, config: DoorsConfig) -> None:
    """Open each controller's door once, and watch it relock.

    TOPIC picks one controller. With no [[controllers]], this listens for a door that checks grants.
    """
    chosen = [controller for controller in config.controllers if topic in (None, controller.topic)]
    if topic and not chosen:
        raise DepthgateError(f"no controller has the topic {topic!r}")
    if not chosen:
        _check_signed_door(state, config)
    failed = [controller.topic for controller in chosen if not _passes(controller, state, config)]
    if failed:
        raise Refusal(f"the check failed for {', '.join(failed)}")


def _passes(controller: Controller, state: Path, config: DoorsConfig) -> bool:
    from depthgate.people.store import Store  # it imports numpy, which the door itself does without

    with Store.open(state) as store:  # it opens a real door
        store.audit.record("door_check", actor=actor(), door=controller.topic)
    click.echo(f"{controller.topic}: opening, then waiting up to {MAX_OPEN_S} s for it to relock")
    try:
        open_s = commissioning.seconds_until_relock(config, controller)
    except Refusal as refusal:
        Checks(state).failed(controller)
        click.echo(f"{controller.topic}: {refusal}")
        return False
    Checks(state).passed(controller)
    click.echo(f"{controller.topic}: passed; it relocked by itself after {open_s:.1f} s")
    return True


def _check_signed_door(state: Path, config: DoorsConfig) -> None:
    nonce = commissioning.nonce_of_the_door(config)
    if nonce is None:
        where = Topics.live(config.kiosk_id).door_nonce
        raise Refusal(f"the configuration has no [[controllers]], and no door sends nonces on {where}")
    if nonce.keys and not {key.public.id for key in Keyring(state).signing_keys()} & set(nonce.keys):
        raise Refusal("the door trusts none of this kiosk's keys: give it `depthgate door keys export`")
    click.echo("A door that checks grants is listening.")


@command.command()
@with_config
def swipe(config: DoorsConfig) -> None:
    """Print the number of the next badge shown to a reader."""
    click.echo(commissioning.next_badge(config, lambda: click.echo("Show a badge to a reader.", err=True)))


@command.group()
def keys() -> None:
    """List, export, rotate and retire the keys that sign grants."""


@keys.command("list")
@with_state
@json_option
def list_keys(state: Path, as_json: bool) -> None:
    """List the kiosk's keys, oldest first."""
    for stored in Keyring(state).stored():
        if as_json:
            print_json({"id": stored.key.public.id, "created": stored.created.isoformat()})
        else:
            click.echo(f"{stored.key.public.id}  made {stored.created:%Y-%m-%d %H:%M} UTC")


@keys.command()
@click.option("--test", is_flag=True, help="The key that signs replays instead. Never for a real door.")
@with_state
def export(test: bool, state: Path) -> None:
    """Print the public keys as a JWK Set, for the door."""
    signing = [SigningKey.for_tests()] if test else Keyring(state).signing_keys()
    click.echo(json.dumps(jwk_set(key.public for key in signing), indent=2))


@keys.command()
@with_state
def rotate(state: Path) -> None:
    """Add a key. The kiosk changes to it once the door trusts it."""
    click.echo(
        f"Made {Keyring(state).rotate().public.id}. Export the keys to the door, then retire the old one."
    )


@keys.command()
@click.argument("key_id")
@with_state
def retire(key_id: str, state: Path) -> None:
    """Delete a key from the kiosk."""
    Keyring(state).retire(key_id)
    click.echo("Retired. The door trusts that key until you export the keys to it again.")


@command.command("test-grants")
@click.argument("file", type=click.File("w"), default="-")
@with_config
def test_grants(file: TextIO, config: DoorsConfig) -> None:
    """Write valid, expired, repeated and wrong-door grants, signed with the test key."""
    file.write(samples.grants_to_try(config.kiosk_id))


@command.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def schemas(folder: Path) -> None:
    """Write the JSON Schema of each MQTT payload."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in samples.schemas().items():
        (folder / name).write_text(text)

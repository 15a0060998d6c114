"""`depthgate people`"""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import click

from depthgate.cli import people_sheets, people_upkeep
from depthgate.cli.options import json_option, no_store_yet, print_json, with_state
from depthgate.cli.terminal import actor, ask_secret, plain, print_table
from depthgate.decision.access import Group
from depthgate.decision.schedule import Schedule
from depthgate.errors import DepthgateError
from depthgate.people.disclosure import describe, everything_about, timestamp
from depthgate.people.record import badge_number, id_key, tidy
from depthgate.people.store import Store


@click.group(commands=[*people_sheets.COMMANDS, *people_upkeep.COMMANDS])
def command() -> None:
    """List, change, import and remove people. A running kiosk follows each change at once."""


@command.command("list")
@click.argument("search", default="")
@click.option("--enrolled/--not-enrolled", default=None, help="Only those with, or without, a stored face.")
@click.option("--group", help="Only this group's members.")
@json_option
@with_state
def list_people(search: str, enrolled: bool | None, group: str | None, as_json: bool, state: Path) -> None:
    """List everyone, or those with SEARCH in their id, name or badge."""
    if no_store_yet(state):
        return
    with Store.open(state) as store:
        rows = [describe(record) for record in store.people.page(search, enrolled, group)]
    if as_json:
        for row in rows:
            print_json(row)
    elif rows:
        print_table(
            rows, ["id", "name", "badges", "groups", "enrolled", "valid_until", "suspended", "locked_out"]
        )
    else:
        click.echo("Nobody found.")


@command.command()
@click.argument("person")
@click.option(
    "--everything", is_flag=True, help="All that is held about them, with events and face data, as JSON."
)
@json_option
@with_state
def show(person: str, everything: bool, as_json: bool, state: Path) -> None:
    """Show one person."""
    with Store.open(state, create=False) as store:
        if everything:
            print_json(everything_about(store, person))
            store.audit.record("disclosed", tidy(person), actor=actor())
            return
        record = store.people.require(person)
        last_use = store.activity.last_use(record.id)
    row = describe(record) | {"last_use": last_use and timestamp(last_use)}
    if as_json:
        print_json(row)
        return
    row["consent"] = record.consent and f"{timestamp(record.consent.time)}: {record.consent.text}"
    for name, value in row.items():
        click.echo(f"{name.replace('_', ' '):12} {plain(value)}".rstrip())


@command.command("set")
@click.argument("person")
@click.option("--name")
@click.option("--badge", multiple=True, help="Add a badge.")
@click.option("--remove-badge", multiple=True)
@click.option("--group", multiple=True, help="Join a group. Someone in no group may enter at any time.")
@click.option("--remove-group", multiple=True)
@click.option("--valid-from", metavar="YYYY-MM-DD|none", help="The first day of access.")
@click.option("--valid-until", metavar="YYYY-MM-DD|none", help="The last day of access.")
@click.option("--suspend/--resume", "suspended", default=None)
@click.option(
    "--pin/--no-pin", default=None, help="Ask for a PIN that opens the door with a badge and no face."
)
@click.option("--clear-lockout", is_flag=True)
@json_option
@with_state
def set_person(
    person: str, pin: bool | None, clear_lockout: bool, as_json: bool, state: Path, **given: Any
) -> None:
    """Add a person, or change one."""
    changes = {name: given[name] for name in ("name", "suspended") if given[name] is not None}
    changes |= {name: _day(given[name]) for name in ("valid_from", "valid_until") if given[name] is not None}
    if pin is not None:
        changes["pin"] = ask_secret("PIN") if pin else None
    # A mistyped id must not look like a suspension that worked.
    ends_access = changes.keys() == {"valid_until"} and (changes["valid_until"] or date.max) <= date.today()
    takes_away = given["suspended"] is not None or given["remove_badge"] or given["remove_group"]
    with Store.open(state) as store, store.tables.db.writing():
        old = (
            store.people.require(person)
            if takes_away or (ends_access and not given["badge"]) or clear_lockout or pin is False
            else store.people.get(person)
        )
        badges, groups = (old.badges, old.groups) if old else ((), ())
        changes["badges"] = [*_without(badges, given["remove_badge"], badge_number), *given["badge"]]
        changes["groups"] = [*_without(groups, given["remove_group"], _group_key), *given["group"]]
        record = store.people.set(person, actor=actor(), **changes)
        if clear_lockout:
            store.people.clear_lockout(person, actor=actor())
            record = store.people.require(person)
    if as_json:
        print_json(describe(record))
    else:
        any_time = (
            " They are now in no group, so may enter at any time." if groups and not record.groups else ""
        )
        click.echo(f"{'Saved' if old else 'Added'} {record.id}.{any_time}")


def _day(text: str) -> date | None:
    try:
        return None if text.lower() in ("", "none") else date.fromisoformat(text)
    except ValueError:
        raise DepthgateError(f"{text!r} is not a date like 2030-12-31, or 'none'") from None


def _group_key(name: str) -> bytes:
    return id_key(tidy(name))


def _without(held: Sequence[str], unwanted: Sequence[str], key: Callable[[str], object]) -> list[str]:
    for item in unwanted:
        if key(item) not in map(key, held):
            raise DepthgateError(f"that person does not have {item!r}")
    return [item for item in held if key(item) not in map(key, unwanted)]


@command.command()
@click.argument("people", metavar="PERSON...", nargs=-1, required=True)
@click.option("--face-only", is_flag=True, help="Consent is withdrawn: erase the face, keep badges and PIN.")
@with_state
def remove(people: tuple[str, ...], face_only: bool, state: Path) -> None:
    """Erase people for good. Restoring an older backup does not bring them back."""
    with Store.open(state, create=False) as store:
        erase = store.faces.forget if face_only else store.people.remove
        erase(*people, actor=actor())
    for person in people:
        click.echo(f"Removed {'the face of ' if face_only else ''}{plain(person)}.")


@command.group()
def group() -> None:
    """Manage groups and their weekly schedules."""


@group.command("list")
@json_option
@with_state
def list_groups(as_json: bool, state: Path) -> None:
    """List the groups."""
    if no_store_yet(state):
        return
    with Store.open(state) as store:
        rows = [
            {"group": name, "members": store.people.count(group=name), "schedule": str(found.schedule)}
            for name, found in store.groups.all().items()
        ]
    if not as_json:
        print_table(rows, ["group", "members", "schedule"])
    for row in rows if as_json else ():
        print_json(row)


@group.command("set")
@click.argument("name")
@click.argument("schedule")
@with_state
def set_group(name: str, schedule: str, state: Path) -> None:
    """Add or change a group. SCHEDULE is like 'mon-fri 08:00-18:00, sat 09:00-13:00', 'always' or 'never'."""
    hours = Schedule.parse(schedule)
    with Store.open(state) as store:
        store.groups.set(Group(name, hours), actor=actor())
    click.echo(f"{plain(name)}: {hours}")


@group.command("remove")
@click.argument("name")
@with_state
def remove_group(name: str, state: Path) -> None:
    """Remove a group that has no members."""
    with Store.open(state, create=False) as store:
        store.groups.remove(name, actor=actor())
    click.echo(f"Removed the group {plain(name)}.")

"""`depthgate people import` and `export`"""

from pathlib import Path

import click

from depthgate.cli.options import json_option, print_json, with_state
from depthgate.cli.outputs import refuse_to_overwrite_state, refuse_to_replace
from depthgate.cli.terminal import actor, counted, plain
from depthgate.errors import DepthgateError
from depthgate.people.cells import DateOrder, csv_lines
from depthgate.people.disclosure import describe
from depthgate.people.importing import Imported, import_people
from depthgate.people.record import DETAILS, Record
from depthgate.people.sheet import HEADINGS, MAX_CSV_BYTES, read_sheet
from depthgate.people.store import Store

CSV_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


@click.command("import")
@click.argument("file", type=CSV_FILE)
@click.option("--dry-run", is_flag=True, help="List what would change, and change nothing.")
@click.option(
    "--clear-empty", is_flag=True, help="An empty cell clears the stored value. Default: it is kept."
)
@click.option(
    "--dates", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2030, if the file does not show."
)
@click.option("--encoding", help="For a file that is not Unicode, such as cp1252.")
@click.option(
    "--column", multiple=True, metavar="FIELD=HEADING", help=f"Name a column: {', '.join(HEADINGS)}."
)
@json_option
@with_state
def import_sheet(
    file: Path,
    dry_run: bool,
    clear_empty: bool,
    dates: DateOrder | None,
    encoding: str | None,
    column: tuple[str, ...],
    as_json: bool,
    state: Path,
) -> None:
    """Add and change people from a CSV file: all of it, or none.

    It needs an id column, and reads name, badges, groups, valid from, valid until and suspended.
    """
    columns = {field: heading for field, _, heading in (text.partition("=") for text in column)}
    if not columns.keys() <= HEADINGS.keys() or not all("=" in text for text in column):
        raise DepthgateError(f"--column takes FIELD=HEADING, where FIELD is one of {', '.join(HEADINGS)}")
    with click.open_file(file, "rb") as source, Store.open(state) as store:
        try:
            sheet = read_sheet(source.read(MAX_CSV_BYTES + 1), encoding, columns)
            result = import_people(
                store, sheet, actor=actor(), dry_run=dry_run, clear_empty=clear_empty, date_order=dates
            )
        except DepthgateError as error:
            raise DepthgateError(f"nothing imported from {file}: {error}") from error
    added = sum(old is None for old, _ in result.changes)
    counts = {"added": added, "changed": len(result.changes) - added, "unchanged": result.unchanged}
    if as_json:
        print_json(
            counts | {"dry_run": dry_run, "ignored_columns": sheet.ignored, "kept": result.kept_values}
        )
    else:
        _report(result, counts, sheet.ignored, dry_run)


def _report(result: Imported, counts: dict[str, int], ignored: list[str], dry_run: bool) -> None:
    lines = [_difference(old, new) for old, new in result.changes] if dry_run else []
    if ignored:
        lines.append(f"Columns not used: {plain(ignored)}.")
    if result.kept_values:
        lines.append(
            f"Kept {counted(result.kept_values, 'stored value')} whose cell is empty; see --clear-empty."
        )
    summary = ", ".join(f"{count} {name}" for name, count in counts.items())
    click.echo(
        "\n".join([*lines, f"Dry run, nothing saved: {summary}." if dry_run else f"Imported: {summary}."])
    )


def _difference(old: Record | None, new: Record) -> str:
    parts = []
    for name in DETAILS:
        before, after = (plain(getattr(record, name)) or "none" for record in (old or Record(""), new))
        if before != after:
            parts.append(f"{name}: {before} -> {after}" if old else f"{name}: {after}")
    return f"{'change' if old else 'add'} {new.id}  {', '.join(parts)}".rstrip()


@click.command()
@click.argument("file", type=CSV_FILE, default="-")
@with_state
def export(file: Path, state: Path) -> None:
    """Write everyone as CSV, to FILE or standard output. It holds no faces or PINs."""
    refuse_to_overwrite_state(file, state)
    refuse_to_replace(file, "a .csv file", is_that_kind=file.suffix.lower() == ".csv")
    with Store.open(state, create=False) as store:
        rows = [describe(record) for record in store.people.page()]
        store.audit.record("people_exported", actor=actor(), count=len(rows))
    with click.open_file(file, "wb") as target:
        target.writelines(csv_lines(["id", *DETAILS, "enrolled"], rows))


COMMANDS = [import_sheet, export]

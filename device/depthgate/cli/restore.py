"""`depthgate restore`"""

from pathlib import Path

import click

from depthgate.cli.options import json_option, print_json, with_state
from depthgate.cli.terminal import actor, passphrase_option, plain, read_passphrase


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--merge", is_flag=True, help="Add the people and removals of a desk or another door; no keys or events."
)
@click.option(
    "--replace", is_flag=True, help="Go ahead even though changes made since the backup are undone."
)
@passphrase_option
@json_option
@with_state
def command(
    file: Path, merge: bool, replace: bool, passphrase_file: Path | None, as_json: bool, state: Path
) -> None:
    """Restore the backup FILE, while the kiosk runs. Nobody who has been removed since comes back.

    A store that is damaged, or whose key is lost, is first moved aside.
    """
    from depthgate.people import recovery, restore
    from depthgate.people.archive import Archive
    from depthgate.people.disclosure import timestamp
    from depthgate.people.parts import read_site
    from depthgate.people.store import Store

    if merge and replace:
        raise click.UsageError("give --merge or --replace, not both")
    with file.open("rb") as source:
        archive = Archive(source, read_passphrase(passphrase_file, confirm=False))
        site = read_site(archive)
        if not merge and (problem := recovery.why_unusable(state)):
            aside = recovery.start_again(state, site.chain_key)
            click.echo(f"The store was unusable ({problem}).", err=True)
            click.echo(f"It is now in {aside}: delete that when all is well. Restart the services.", err=True)
        with Store.open(state) as store:
            if merge:
                outcome = restore.merge(store, archive, site, actor=actor())
            else:
                outcome = restore.restore(store, archive, site, actor=actor(), replace=replace)
    if not (merge or site.log_was_whole):
        click.echo("The audit log was not whole when this backup was made.", err=True)
    counts = {kind: len(people) for kind, people in outcome.done.items()}
    made_at = timestamp(site.made_at)
    if as_json:
        print_json(
            {"made_at": made_at, **counts, "not_revived": outcome.not_revived, "new_box": outcome.new_box}
        )
        return
    click.echo(f"{'Merged' if merge else 'Restored'} the backup of {made_at}.")
    for kind, count in counts.items():
        click.echo(f"  {kind.replace('_', ' ')}: {count}")
    if outcome.not_revived:
        click.echo(f"Removed since, so left out: {plain(outcome.not_revived)}.")
    if outcome.new_box:
        click.echo("This box has taken over the backup's door keys, logins and events.")

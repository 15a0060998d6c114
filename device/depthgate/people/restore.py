"""Restores or merges a backup while the kiosk runs."""

import hashlib
from contextlib import closing

from depthgate.decision.access import Group
from depthgate.decision.schedule import Schedule
from depthgate.doors.keyring import Keyring
from depthgate.errors import Refusal
from depthgate.people import removals
from depthgate.people.archive import Archive
from depthgate.people.audit import let_others_write
from depthgate.people.disclosure import timestamp
from depthgate.people.files import write_file
from depthgate.people.merging import Outcome, bring_in
from depthgate.people.parts import EventsPart, SitePart, read_parts
from depthgate.people.record import id_key
from depthgate.people.store import Store
from depthgate.web.operators import Operators

_REMOVED: dict[str, removals.What] = {"person_removed": "person", "face_removed": "face"}


def merge(store: Store, archive: Archive, site: SitePart, *, actor: str) -> Outcome:
    """People and removals, but no keys, logins or events. A group keeps this door's schedule."""
    with store.tables.db.writing():
        ours = {id_key(name) for name in store.groups.all()}
        for name, schedule in site.groups.items():
            if id_key(name) not in ours:
                store.groups.write(Group(name, Schedule.parse(schedule)))
        outcome = bring_in(store, read_parts(archive), roll_back=False)
        _log(store, outcome, "backup_merged", site, actor)
    store.tables.db.empty_journal()
    return outcome


def restore(store: Store, archive: Archive, site: SitePart, *, actor: str, replace: bool = False) -> Outcome:
    """Puts people and groups back as they were, less those removed since. Events are only ever added."""
    with store.tables.db.writing() as sql:
        ours, in_use = store.groups.all(), store.people.count() and Keyring(store.state).path.exists()
        for name, schedule in site.groups.items():
            store.groups.write(Group(name, Schedule.parse(schedule)))
        outcome = bring_in(store, read_parts(archive), roll_back=True)
        theirs = {id_key(name) for name in site.groups}
        sql.executemany(
            "DELETE FROM groups WHERE name = ?", ([name] for name in ours if id_key(name) not in theirs)
        )
        now = store.groups.all()
        outcome.undone += [f"the group {name}" for name, group in ours.items() if now.get(name) != group]
        if in_use and site.door_keys and _is_from_elsewhere(store, site):  # most likely a forgotten --merge
            outcome.undone.insert(0, "this door's keys")
        if outcome.undone and not replace:
            undone = list(dict.fromkeys(outcome.undone))
            more = f" and {len(undone) - 3} more" if len(undone) > 3 else ""
            raise Refusal(
                f"restoring would undo later changes to {', '.join(undone[:3])}{more}: "
                "give --merge to keep them, or --replace to undo them"
            )
        for model_id, tighten in site.calibrations.items():
            sql.execute(
                "REPLACE INTO calibrations VALUES (?, ?)", [model_id, max(tighten, store.tighten(model_id))]
            )
        _log(store, outcome, "backup_restored", site, actor)
    outcome.new_box = _take_over(store, archive, site)
    store.tables.db.empty_journal()
    return outcome


def _log(store: Store, outcome: Outcome, kind: str, site: SitePart, actor: str) -> None:
    store.activity.forget(outcome.done.get("person_removed", []) + outcome.done.get("person_rolled_back", []))
    store.activity.renew(outcome.done.get("face_restored", []))
    entries = []
    for done, people in outcome.done.items():
        for person in people:
            what = _REMOVED.get(done)
            detail = {"stamp": removals.latest(store.tables.db, person, what)} if what else {}
            entries.append(store.audit.entry(done, person, None, actor, **detail))
    backup = {"made_at": timestamp(site.made_at), "log_was_whole": site.log_was_whole}
    store.audit.append_many([*entries, store.audit.entry(kind, None, None, actor, **backup)])


def _origin(site: SitePart) -> str:
    return f"events from {hashlib.sha256(site.chain_key).hexdigest()}"


def _last_event_taken(store: Store, site: SitePart) -> int | None:
    taken_id: int | None = store.audit.db.value("SELECT value FROM meta WHERE name = ?", [_origin(site)])
    return taken_id


def _is_from_elsewhere(store: Store, site: SitePart) -> bool:
    """Made neither by this box, nor by one whose place it has taken."""
    return site.chain_key != store.audit.chain.key and _last_event_taken(store, site) is None


def _take_over(store: Store, archive: Archive, site: SitePart) -> bool:
    """A new box takes the old one's keys, logins and events, once.

    The box that made the backup keeps its own: a retired key or a removed login must not come back.
    """
    taken_id, is_new_box = _last_event_taken(store, site), _is_from_elsewhere(store, site)
    is_own = site.chain_key == store.audit.chain.key
    door_keys = Keyring(store.state).path
    if site.door_keys and (is_new_box or not door_keys.exists()):
        write_file(door_keys, site.door_keys)
    if is_new_box:
        with closing(Operators(store.state).database) as logins, logins.writing() as sql:
            sql.executemany("INSERT OR IGNORE INTO operators VALUES (?, ?, ?)", site.operators)
    for part in () if is_own else read_parts(archive):
        if isinstance(part, EventsPart) and (rows := [row for row in part.rows if row[0] > (taken_id or 0)]):
            store.audit.append([row[1:] for row in rows], note=(_origin(site), rows[-1][0]))
            let_others_write()
    return is_new_box

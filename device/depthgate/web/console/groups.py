"""Groups and their weekly hours."""

from datetime import datetime, timedelta
from itertools import pairwise

from starlette.responses import Response

from depthgate.decision.access import Group
from depthgate.decision.schedule import Schedule
from depthgate.errors import DepthgateError
from depthgate.people.record import id_key, tidy
from depthgate.web.console.pages import Page, action, view

_A_MONDAY = datetime(2024, 1, 1)


def open_spans(schedule: Schedule) -> list[tuple[int, int, int]]:
    """Day, first minute and length of each open stretch, found by asking the door's own rule."""
    edges = {minute for window in schedule.windows for minute in (window.start_min, window.end_min)}
    return [
        (day, start, end - start)
        for day in range(7)
        for start, end in pairwise(sorted(edges | {0, 24 * 60}))
        if schedule.covers(_A_MONDAY + timedelta(days=day, minutes=start))
    ]


def _show(page: Page) -> Response:
    groups = [
        (group, page.store.people.count(group=group.name), open_spans(group.schedule))
        for group in page.store.groups.all().values()
    ]
    return page.show("groups.html", groups=groups)


def _save(page: Page) -> Response:
    group = Group(page.form.get("name", ""), Schedule.parse(page.form.get("schedule", "")))
    if "new" in page.form and id_key(tidy(group.name)) in map(id_key, page.store.groups.all()):
        raise DepthgateError(f"there is already a group {group.name!r}")
    page.store.groups.set(group, actor=page.actor)
    return page.done(f"{group.name} is saved.", "/groups")


def _remove(page: Page) -> Response:
    page.store.groups.remove(page.form.get("name", ""), actor=page.actor)
    return page.done("The group is removed.", "/groups")


ROUTES = [
    view("/groups", _show),
    action("/groups", _save, retry_on=_show),
    action("/groups/remove", _remove, retry_on=_show),
]

"""The list of people, and adding one."""

import math

from starlette.responses import Response

from depthgate.errors import DepthgateError
from depthgate.web.console.pages import Page, action, read_number, view

PAGE_ROWS = 50


def _list(page: Page) -> Response:
    search, group, face = (page.query.get(name, "") for name in ("search", "group", "face"))
    enrolled, people = {"yes": True, "no": False}.get(face), page.store.people
    count = people.count(search, enrolled, group)
    pages = max(math.ceil(count / PAGE_ROWS), 1)
    number = min(read_number(page.query, "page") or 1, pages)
    return page.show(
        "people.html",
        people=people.page(search, enrolled, group, (number - 1) * PAGE_ROWS, PAGE_ROWS),
        count=count,
        number=number,
        pages=pages,
        filters={"search": search, "group": group, "face": face},
        groups=page.store.groups.all(),
    )


def _new(page: Page) -> Response:
    return page.show("new_person.html", groups=page.store.groups.all())


def _add(page: Page) -> Response:
    person_id, badge = page.form.get("id", ""), page.form.get("badge", "").strip()
    if taken := page.store.people.get(person_id):
        raise DepthgateError(f"the id {taken.id!r} is already in use")
    record = page.store.people.set(
        person_id,
        actor=page.actor,
        name=page.form.get("name", ""),
        badges=(badge,) if badge else (),
        groups=tuple(page.form.getlist("groups")),
    )
    return page.done("Added. Next, enrol their face or give them a PIN.", "/person", id=record.id)


ROUTES = [view("/people", _list), view("/people/new", _new), action("/people/new", _add, retry_on=_new)]

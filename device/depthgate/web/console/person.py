"""One person's page, and everything that can be done on it."""

import json
from collections.abc import Callable
from datetime import datetime

from starlette.responses import Response
from starlette.routing import Route

from depthgate.errors import DepthgateError
from depthgate.people.disclosure import everything_about
from depthgate.people.record import Record, badge_number
from depthgate.web.console import wording
from depthgate.web.console.pages import Page, action, read_day, view

RECENT_EVENTS = 50  # looked through for why they fail


def _record(page: Page) -> Record:
    return page.store.people.require(page.query.get("id", ""))


def _show(page: Page) -> Response:
    record, store = _record(page), page.store
    events = store.audit.events(person=record.id, limit=RECENT_EVENTS)
    return page.show(
        "person.html",
        person=record,
        groups=store.groups.all(),
        events=events[:8],
        causes=wording.causes(events),
        attempts=sum(event.kind in ("granted", "denied") for event in events),
        last_use=store.activity.last_use(record.id),
    )


def _enrol(page: Page) -> Response:
    return page.show("enrol.html", person=_record(page))


def _change(path: str, notice: str, changes: Callable[[Page, Record], dict[str, object]]) -> Route:
    def change(page: Page) -> Response:
        # One transaction: someone who was removed a moment ago must not be added again by this.
        with page.store.tables.db.writing():
            record = _record(page)
            page.store.people.set(record.id, actor=page.actor, **changes(page, record))
        return page.done(notice, "/person", id=record.id)

    return action(f"/person/{path}", change, retry_on=_show)


def _details(page: Page, _: Record) -> dict[str, object]:
    return {
        "name": page.form.get("name", ""),
        "groups": tuple(page.form.getlist("groups")),
        "valid_from": read_day(page.form, "valid_from"),
        "valid_until": read_day(page.form, "valid_until"),
    }


def _with_badge(page: Page, record: Record) -> dict[str, object]:
    return {"badges": (*record.badges, page.form.get("badge", ""))}


def _without_badge(page: Page, record: Record) -> dict[str, object]:
    lost = badge_number(page.form.get("lost", ""))
    if lost not in map(badge_number, record.badges):
        raise DepthgateError("they do not hold that badge")
    return {"badges": tuple(badge for badge in record.badges if badge_number(badge) != lost)}


def _clear_lockout(page: Page) -> Response:
    record = _record(page)
    page.store.people.clear_lockout(record.id, actor=page.actor)
    return page.done("The lockout is cleared.", "/person", id=record.id)


def _erase_face(page: Page) -> Response:
    record = _record(page)
    page.store.faces.forget(record.id, actor=page.actor)
    return page.done("Their face data is erased.", "/person", id=record.id)


def _remove(page: Page) -> Response:
    record = _record(page)
    page.store.people.remove(record.id, actor=page.actor)
    return page.done(f"{record.name or record.id} is removed.", "/people")


def _disclose(page: Page) -> Response:
    """Faces stay on the kiosk. Only the command line hands over the face itself."""
    record = _record(page)
    held = everything_about(page.store, record.id)
    held.pop("face_surfaces_base64", None)
    page.store.audit.record("disclosed", record.id, actor=page.actor)
    saved_as = f'attachment; filename="person-{datetime.now():%Y%m%d-%H%M%S}.json"'
    text = json.dumps(held, indent=2, ensure_ascii=False)
    return Response(text, media_type="application/json", headers={"Content-Disposition": saved_as})


ROUTES = [
    view("/person", _show),
    view("/person/enrol", _enrol),
    _change("details", "Saved.", _details),
    _change("add-badge", "The badge is added.", _with_badge),
    _change("remove-badge", "The badge is removed.", _without_badge),
    _change("set-pin", "The PIN is set.", lambda page, _: {"pin": page.form.get("pin", "")}),
    _change("remove-pin", "The PIN is removed.", lambda *_: {"pin": None}),
    _change("suspend", "Suspended. The door stays shut for them.", lambda *_: {"suspended": True}),
    _change("resume", "The suspension is lifted.", lambda *_: {"suspended": False}),
    action("/person/clear-lockout", _clear_lockout, retry_on=_show),
    action("/person/erase-face", _erase_face, retry_on=_show),
    action("/person/remove", _remove, retry_on=_show),
    action("/person/disclose", _disclose, retry_on=_show),
]

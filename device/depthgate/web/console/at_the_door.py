"""The two jobs that borrow the kiosk: reading a badge, and enrolling a face. Each lasts as long as its
page's socket, so leaving the page calls it off."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from depthgate.control import MAX_HOLD_S, Hold, KioskDown, Swipe
from depthgate.errors import DepthgateError, Refusal
from depthgate.frame import Frame
from depthgate.web.console.pages import Console, as_sentence, console_of
from depthgate.web.console.sessions import Session
from depthgate.web.display import RESULT_S, Display
from depthgate.web.guard import is_remote
from depthgate.web.preview import shaded

SWIPE_WITHIN_S = 30

Job = Callable[[Console, Session, WebSocket], Coroutine[Any, Any, dict[str, object]]]


async def _read_badge(console: Console, session: Session, socket: WebSocket) -> dict[str, object]:
    """Only fills in the form: the operator sees whose swipe it was before it is assigned."""
    stream = console.site.kiosk.watch()
    try:
        async with asyncio.timeout(SWIPE_WITHIN_S):
            await anext(stream)  # it is listening now
            await socket.send_json({"text": "Show the badge to the door's reader now."})
            swipe = await anext(news async for news in stream if isinstance(news, Swipe))
    except TimeoutError as error:
        raise Refusal(f"no badge was shown in {SWIPE_WITHIN_S} seconds") from error
    return {"badge": swipe.badge, "text": f"Read by {swipe.reader}. It is not saved yet."}


async def _enrol(console: Console, session: Session, socket: WebSocket) -> dict[str, object]:
    from depthgate.web.enrolment import enrol_live  # the models load only when someone enrols

    site, loop, called_off = console.site, asyncio.get_running_loop(), threading.Event()
    person_id = socket.query_params.get("id", "")
    if "agreed" not in socket.query_params:
        raise Refusal("the person must agree first")

    async def send(display: Display, picture: bytes | None) -> None:
        if not called_off.is_set():
            site.prompt = display
            await socket.send_json({"text": site.texts[display.text], "progress": display.progress})
            if picture:
                await socket.send_bytes(picture)

    def report(display: Display, frame: Frame | None) -> None:
        if called_off.is_set() or console.session_of(socket) is None:
            raise Refusal("the enrolment was called off")
        # The picture of a face never leaves this machine. The person has the kiosk's screen.
        picture = shaded(frame) if frame and not is_remote(socket.scope) else None
        asyncio.run_coroutine_threadsafe(send(display, picture), loop).result()

    ending = Display("fault", "enrol_failed")
    try:
        twin = await asyncio.to_thread(enrol_live, site, person_id, session.operator, report)
        ending = Display("granted", "enrol_done")
    finally:
        called_off.set()
        if site.prompt and site.prompt.until_s is None:
            site.prompt = replace(ending, until_s=time.monotonic() + RESULT_S)
    if twin:
        warning = f"Enrolled, but this face is already enrolled as {twin!r}: each can pass as the other."
        return {"text": warning, "progress": 1, "end": "warned"}
    return {"text": "Enrolled. The test verification passed.", "progress": 1}


@asynccontextmanager
async def _holding(console: Console) -> AsyncIterator[None]:
    """The kiosk turns claims away meanwhile. An enrolment desk may have no kiosk to hold."""
    if console.holding:
        raise Refusal("someone else is enrolling or reading a badge: try again in a moment")
    console.holding = True
    try:
        with suppress(KioskDown):
            await console.site.kiosk.ask(Hold(seconds=MAX_HOLD_S))
        yield
    finally:
        try:
            with suppress(DepthgateError):  # it ends by itself anyway
                await console.site.kiosk.ask(Hold(seconds=0))
        finally:
            console.holding = False


async def _run(job: Job, console: Console, session: Session, socket: WebSocket) -> None:
    try:
        async with _holding(console):
            ending = {"end": "done"} | await job(console, session, socket)
    except (DepthgateError, OSError) as error:
        ending = {"text": as_sentence(error), "end": "failed"}
    await socket.send_json(ending)


def _endpoint(job: Job) -> Callable[[WebSocket], Awaitable[None]]:
    async def endpoint(socket: WebSocket) -> None:
        console = console_of(socket)
        session = await asyncio.to_thread(console.session_of, socket)
        if session is None:
            return await socket.close()
        session.used_s = time.monotonic()
        await socket.accept()
        running = asyncio.create_task(_run(job, console, session, socket))
        await socket.receive()  # the page says nothing but goodbye
        running.cancel()
        with suppress(asyncio.CancelledError, WebSocketDisconnect):
            await running

    return endpoint


ROUTES = [WebSocketRoute("/swipe", _endpoint(_read_badge)), WebSocketRoute("/enrolment", _endpoint(_enrol))]

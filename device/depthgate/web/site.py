"""What the screen and the console share. The wiring fills it in, so this package reads no configuration."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from depthgate.capture.feed import Feed
from depthgate.control import ControlClient
from depthgate.web.display import Display
from depthgate.web.texts import Texts


@dataclass
class Site:
    kiosk_id: str
    state: Path
    texts: Texts
    security: Literal["standard", "high"]
    time_zone: ZoneInfo | None
    face_days: int
    open_feed: Callable[[], Feed]
    prompt: Display | None = None  # the console's enrolment speaks to the person through the screen

    @property
    def kiosk(self) -> ControlClient:
        return ControlClient(self.state)

    @property
    def consent(self) -> str:
        return self.texts["consent"].replace("{days}", str(self.face_days))

"""The kiosk's TOML file: one table for each area."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from depthgate.capture.settings import CaptureSettings
from depthgate.decision.settings import PolicySettings
from depthgate.doors.badges import BadgeFormat
from depthgate.doors.settings import DoorsConfig
from depthgate.kiosk.settings import MetricsSettings
from depthgate.people.settings import RetentionSettings
from depthgate.settings import read_toml
from depthgate.web.settings import WebSettings


class Config(DoorsConfig):
    security: Literal["standard", "high"] = "standard"
    badge_format: BadgeFormat | None = None  # how the USB reader at the screen types its numbers
    capture: CaptureSettings = Field(default_factory=CaptureSettings)
    policy: PolicySettings = Field(default_factory=PolicySettings)
    retention: RetentionSettings = Field(default_factory=RetentionSettings)
    web: WebSettings = Field(default_factory=WebSettings)
    metrics: MetricsSettings = Field(default_factory=MetricsSettings)


def load_config(path: Path | None) -> Config:
    return read_toml(path, Config) if path else Config()

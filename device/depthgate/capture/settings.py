"""The [capture] table."""

from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationInfo, field_validator, model_validator

from depthgate.settings import Section


class CaptureSettings(Section):
    source: Literal["auto", "realsense", "openni", "replay"] = "auto"
    recording: Path | None = None  # what "replay" plays and "auto" falls back to
    serial: str | None = None  # which sensor, when there are several
    rotation: Literal[0, 90, 180, 270] = 0  # degrees clockwise that turn the sensor's picture upright
    preset: Path | None = None  # a RealSense preset, in place of the model's shipped one

    @field_validator("recording", "preset")
    @classmethod
    def _beside_the_file(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        folder: Path = (info.context or {}).get("folder", Path())
        return path and (folder / path.expanduser()).absolute()

    @model_validator(mode="after")
    def _replay_has_a_recording(self) -> Self:
        if self.source == "replay" and self.recording is None:
            raise ValueError('source = "replay" needs a recording')
        return self

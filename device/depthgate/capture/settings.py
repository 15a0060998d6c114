"""The [capture] table."""

from typing import Literal, Self

from pydantic import model_validator

from depthgate.settings import ConfigPath, Section


class CaptureSettings(Section):
    source: Literal["auto", "realsense", "openni", "replay"] = "auto"
    recording: ConfigPath | None = None  # what "replay" plays and "auto" falls back to
    serial: str | None = None  # which sensor, when there are several
    rotation: Literal[0, 90, 180, 270] = 0  # degrees clockwise that turn the sensor's picture upright
    preset: ConfigPath | None = None  # a RealSense preset, in place of the model's shipped one

    @model_validator(mode="after")
    def _replay_has_a_recording(self) -> Self:
        if self.source == "replay" and self.recording is None:
            raise ValueError('source = "replay" needs a recording')
        return self

"""Plays a recording in a loop, as a sensor would deliver it."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from depthgate.capture.recordings import open_recording
from depthgate.capture.wire import Mode, SensorState, Update, unavailable
from depthgate.errors import DepthgateError
from depthgate.frame import Frame

LOOP_GAP_S = 1 / 30
LONGEST_GAP_S = 0.25  # a longer pause would look like a stalled sensor
RETRY_S = 0.25
MAX_KEPT_BYTES = 16 << 20


class Player:
    """Advances only when pulled, so no frame is skipped and nothing is decoded for nobody."""

    def __init__(self, recording: Path) -> None:
        self._recording = recording
        self._frames: Iterator[Frame] = iter(())
        self._kept: list[Frame] = []
        self._position_s = 0.0
        self._shown_s = 0.0

    def pull(self) -> Update:
        try:
            frame = next(self._frames, None)
            if frame is None:
                self._frames = iter(self._kept) if self._kept else self._first_pass()
                frame = next(self._frames)
        except (DepthgateError, OSError) as problem:
            self.close()
            time.sleep(RETRY_S)
            return unavailable(problem)
        gap_s = frame.captured_s - self._position_s
        gap_s = min(gap_s, LONGEST_GAP_S) if gap_s > 0 else LOOP_GAP_S
        time.sleep(max(0.0, self._shown_s + gap_s - time.monotonic()))
        self._position_s, self._shown_s = frame.captured_s, time.monotonic()
        state = SensorState(Mode.REPLAY, f"playing the recording {self._recording.name}")
        return Update(state, replace(frame, captured_s=self._shown_s, live=False))

    def _first_pass(self) -> Iterator[Frame]:
        """Keeps a short file's frames, because opening a scan or an SDK file takes as long as a stall."""
        frames: list[Frame] = []
        fits = self._recording.is_file()
        for frame in open_recording(self._recording):
            fits = fits and len(frames) * frame.depth.nbytes < MAX_KEPT_BYTES
            frames = [*frames, frame] if fits else []
            yield frame
        self._kept = frames

    def close(self) -> None:
        self._frames = iter(())

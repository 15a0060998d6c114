"""The site's time, and whether to believe it."""

from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from depthgate.decision.events import Now
from depthgate.doors.events import Clock
from depthgate.errors import DepthgateError
from depthgate.people.activity import Activity

SLACK_S = 5.0  # a time server's ordinary corrections
SAVE_EVERY_S = 60.0


class SiteClock:
    """A box with no battery clock wakes up in the past, so the store keeps the latest time ever seen."""

    def __init__(self, clock: Clock, zone: tzinfo | None, activity: Activity) -> None:
        self._clock, self._zone, self._activity = clock, zone, activity
        self._latest = self._stored = self._saved = activity.latest_time()

    def now(self) -> Now:
        time_s = self._clock.time()
        if time_s < self._latest - SLACK_S:
            return Now(self._clock.monotonic(), None)
        self._latest = max(self._latest, time_s)
        return Now(self._clock.monotonic(), datetime.fromtimestamp(time_s, self._zone))

    def problem(self) -> str | None:
        if self.now().local:
            return None
        return (
            f"the clock is earlier than {datetime.fromtimestamp(self._latest, UTC):%Y-%m-%d %H:%M:%S} UTC, "
            "which this kiosk has already seen, so dated and scheduled access is denied: set the clock, "
            "or if it is right run `depthgate audit accept-clock`"
        )

    def keep(self, every_s: float = SAVE_EVERY_S) -> None:
        """Call it often. A store that fails here fails elsewhere too, and is reported there."""
        with suppress(DepthgateError):
            if (stored := self._activity.latest_time()) != self._stored:  # an operator has accepted the clock
                self._latest = self._stored = self._saved = stored
            if self._latest - self._saved > every_s:
                self._saved = self._latest
                self._activity.note_time(self._latest)
                self._stored = self._latest

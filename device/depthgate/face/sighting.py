"""What one frame showed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from depthgate.frame import Floats
from depthgate.reasons import Hint, Reason

if TYPE_CHECKING:
    from depthgate.face.surface import Surface


class Pose(NamedTuple):
    """The head's turn from looking straight at the sensor."""

    yaw_deg: float  # positive: the nose points to the picture's right
    pitch_deg: float  # positive: chin up
    roll_deg: float  # positive: clockwise in the picture


@dataclass(frozen=True, eq=False)
class Sighting:
    problem: Reason | None = None  # no_face, multiple_faces, poor_quality or spoof; None if usable
    hint: Hint | None = None
    nose_px: tuple[float, float] | None = None  # None if no face was found
    nose_mm: tuple[float, float, float] | None = None
    pose: Pose | None = None
    surface: "Surface | None" = None  # the aligned face
    embedding: Floats | None = None  # one row per view; only if usable
    quality: float = 0.0  # the frame's weight in a visit, 0 to 1
    live_checksum: int | None = (
        None  # of a live face's pixels: sensor noise never repeats, a frozen stream does
    )

    @property
    def usable(self) -> bool:
        return self.problem is None

"""Why a door opened or stayed shut, and what the person at it can do."""

from enum import StrEnum, auto


class Reason(StrEnum):
    MATCH = auto()
    NO_MATCH = auto()
    NO_FACE = auto()
    POOR_QUALITY = auto()
    MULTIPLE_FACES = auto()
    SPOOF = auto()
    UNKNOWN_PERSON = auto()
    LOCKED_OUT = auto()
    NOT_ALLOWED = auto()
    BUSY = auto()
    SENSOR_UNAVAILABLE = auto()


class Hint(StrEnum):
    COME_CLOSER = auto()
    STEP_BACK = auto()
    FACE_THE_SENSOR = auto()
    LIFT_CHIN = auto()
    LOWER_CHIN = auto()
    UNCOVER_FACE = auto()
    MOVE_TO_CENTRE = auto()
    ONE_AT_A_TIME = auto()

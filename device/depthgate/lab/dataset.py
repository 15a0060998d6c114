"""A data set: a folder of people, each with an `enroll` recording and any other recordings as visits."""

from dataclasses import dataclass
from pathlib import Path

from depthgate.capture.folder import natural_key
from depthgate.capture.recordings import is_recording
from depthgate.errors import DepthgateError

ENROLMENT_NAMES = ("enroll", "enrol")


@dataclass(frozen=True)
class Subject:
    name: str
    enrolment: Path
    visits: tuple[Path, ...]


def find_subjects(dataset: Path) -> list[Subject]:
    if not dataset.is_dir():
        raise DepthgateError(f"{dataset} is not a folder; a data set is a folder of people")
    subjects = [_subject(folder) for folder in _entries(dataset) if folder.is_dir()]
    if not subjects:
        raise DepthgateError(f"{dataset} is not a data set: it holds no folder for any person")
    if not any(subject.visits for subject in subjects):
        raise DepthgateError(f"{dataset} holds no visits: give people a recording besides 'enroll'")
    return subjects


def _subject(folder: Path) -> Subject:
    recordings = [path for path in _entries(folder) if is_recording(path)]
    enrolments = [path for path in recordings if path.name.lower().partition(".")[0] in ENROLMENT_NAMES]
    if len(enrolments) != 1:
        raise DepthgateError(
            f"{folder} has {len(enrolments)} recordings named 'enroll'; each person in a data set needs one"
        )
    return Subject(folder.name, enrolments[0], tuple(path for path in recordings if path != enrolments[0]))


def _entries(folder: Path) -> list[Path]:
    """Without what version control and macOS archives leave behind."""
    paths = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    return sorted(paths, key=lambda path: natural_key(path.name))

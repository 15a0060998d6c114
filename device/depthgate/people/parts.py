"""What a backup holds, in order: the site, removals, people, events. None of it needs the store's key."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from depthgate.errors import DepthgateError
from depthgate.people.archive import Archive
from depthgate.people.removals import What
from depthgate.settings import first_problem

Time = Annotated[float, Field(ge=0, lt=2**37)]  # up to the year 6325


class _Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64"
    )


class SitePart(_Model):
    part: Literal["site"] = "site"
    made_at: Time
    chain_key: bytes
    log_was_whole: bool
    groups: dict[str, str]
    calibrations: dict[str, Annotated[float, Field(ge=0)]]
    door_keys: bytes | None
    operators: list[tuple[str, bytes, bytes]]


class RemovalsPart(_Model):
    part: Literal["removals"] = "removals"
    rows: list[tuple[str, What, Time]]


class FacePart(_Model):
    surfaces: bytes
    consent: str
    consented_at: Time
    stamp: Time
    templates: dict[str, bytes]  # by model, so that a running kiosk need not rebuild them


class PersonPart(_Model):
    part: Literal["person"] = "person"
    id: str
    name: str
    badges: tuple[str, ...]
    groups: tuple[str, ...]
    valid_from: date | None
    valid_until: date | None
    suspended: bool
    stamps: dict[str, Time]
    pin: bytes | None
    face: FacePart | None


class EventsPart(_Model):
    part: Literal["events"] = "events"
    rows: list[tuple[int, Time, str, str | None, str | None, str, str]]


Part = SitePart | RemovalsPart | PersonPart | EventsPart
_PART: TypeAdapter[Part] = TypeAdapter(Annotated[Part, Field(discriminator="part")])
_ORDER = (SitePart, RemovalsPart, PersonPart, EventsPart)


def read_parts(archive: Archive) -> Iterator[Part]:
    stage = -1
    template_bytes: dict[str, int] = {}
    for data in archive.parts():
        try:
            part = _PART.validate_json(data)
        except ValidationError as error:
            raise DepthgateError(f"the backup is malformed: {first_problem(error)!r}") from error
        rank = _ORDER.index(type(part))
        if rank < stage or (rank == 0) != (stage == -1):
            raise DepthgateError("the backup is malformed: its parts are out of order")
        stage = rank
        if isinstance(part, PersonPart) and part.face:
            for model_id, template in part.face.templates.items():
                if len(template) % 4 or len(template) != template_bytes.setdefault(model_id, len(template)):
                    raise DepthgateError("the backup is malformed: a template has the wrong size")
        yield part


def read_site(archive: Archive) -> SitePart:
    """Reads the whole file, so that a damaged one is refused before anything is changed."""
    sites = [part for part in read_parts(archive) if isinstance(part, SitePart)]
    if not sites:
        raise DepthgateError("the backup is empty")
    return sites[0]

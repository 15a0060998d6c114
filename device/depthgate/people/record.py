"""A person as the store holds them, and the rules for each field."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from depthgate.decision.access import Person
from depthgate.doors.badges import canonical_badge
from depthgate.errors import DepthgateError

MAX_ID_CHARS = 64  # also of a group's name
MAX_NAME_CHARS = 200
MAX_CONSENT_CHARS = 4000
MAX_BADGES = 20
MAX_GROUPS = 100

DETAILS = ("name", "badges", "groups", "valid_from", "valid_until", "suspended")

# Control characters, halves of surrogate pairs, and the marks that reverse the text around them.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Consent:
    text: str
    time: float


@dataclass(frozen=True)
class Record(Person):
    """Badges are as they were written, leading zeros and all."""

    consent: Consent | None = None  # None: no face is stored
    # When the person was "created" and each detail and the "pin" last set. A merge compares them.
    stamps: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)

    @property
    def enrolled(self) -> bool:
        return self.consent is not None


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def checked_text(what: str, text: str, max_chars: int, *, may_be_empty: bool = False) -> str:
    text = tidy(text)
    if len(text) > max_chars:
        raise DepthgateError(f"the {what} {text[:20]!r}... is longer than {max_chars} characters")
    if _UNSAFE.search(text):
        raise DepthgateError(f"the {what} {text[:MAX_ID_CHARS]!r} holds a control character")
    if not text and not may_be_empty:
        raise DepthgateError(f"the {what} is empty")
    return text


def checked_id(text: str) -> str:
    return checked_text("id", text, MAX_ID_CHARS)


def checked_consent(text: str) -> str:
    return checked_text("consent text", text, MAX_CONSENT_CHARS)


def id_key(person_id: str) -> bytes:
    """Ids are the same in any case of A to Z, as in SQLite's NOCASE."""
    return person_id.encode(errors="surrogatepass").lower()


def badge_number(written: str) -> str:
    try:
        return canonical_badge(written)
    except ValueError as error:
        raise DepthgateError(str(error)) from error


def checked(record: Record) -> Record:
    if record.valid_from and record.valid_until and record.valid_until < record.valid_from:
        raise DepthgateError(
            f"{record.id!r} cannot be valid from {record.valid_from} until {record.valid_until}"
        )
    badges = {badge_number(badge): checked_text("badge", badge, MAX_ID_CHARS) for badge in record.badges}
    groups = {id_key(name): name for name in _group_names(record.groups)}
    if len(badges) > MAX_BADGES or len(groups) > MAX_GROUPS:
        raise DepthgateError(f"a person has at most {MAX_BADGES} badges and {MAX_GROUPS} groups")
    return replace(
        record,
        id=checked_id(record.id),
        name=checked_text("name", record.name, MAX_NAME_CHARS, may_be_empty=True),
        badges=tuple(sorted(badges.values())),
        groups=tuple(sorted(groups.values())),
    )


def _group_names(names: Iterable[str]) -> list[str]:
    return [checked_text("group name", name, MAX_ID_CHARS) for name in names]

"""Values as spreadsheets write them, and text that is safe to open in one."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from itertools import chain
from typing import Literal

from depthgate.errors import DepthgateError
from depthgate.people.groups import LIST_MARKS

DateOrder = Literal["dmy", "mdy"]

# A spreadsheet set up for semicolons starts a new cell at each one, whatever the quotes say.
_CELL_START = r"((?:^|;)\s*)"
_FORMULA = "(?='*[=+@\uff1d\uff0b\uff0d\uff20-])"
_BLANKS = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "na", "nan", "null", "none", r"\n"}
_YES = {"yes", "y", "true", "t", "1", "x", "ja", "oui", "wahr", "vrai"}
_NO = {"no", "n", "false", "f", "0", "nein", "non", "falsch", "faux"}
_WORKING = {"active", "enabled", "current", "employed"}
_NOT_WORKING = {"inactive", "disabled", "suspended", "terminated", "left", "blocked"}

_TIME_OF_DAY = re.compile(
    r"[T ]+\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AP]M)? ?(Z|UTC|[+-]\d\d:?\d\d)?$", re.IGNORECASE
)
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_ORDERED_DATES: dict[DateOrder, tuple[str, ...]] = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
}


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    yield codecs.BOM_UTF8  # without it Excel takes the file for the machine's code page
    for cells in chain([columns], ([defused(as_text(row[column])) for column in columns] for row in rows)):
        line = io.StringIO()
        csv.writer(line).writerow(cells)
        yield line.getvalue().encode()


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return "; ".join(map(str, value))
    return "" if value is None else str(value)


def defused(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    return re.sub(_CELL_START + _FORMULA, r"\1'", text)


def undefused(text: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA}", r"\1", text)


def is_blank(text: str) -> bool:
    return text.casefold() in _BLANKS


def identifier(text: str) -> str:
    """Undoes what people do to keep leading zeros, and refuses what a spreadsheet has made of a number."""
    if protected := re.fullmatch(r"=\"([^\"]*)\"|'([0-9]+)|([0-9]+)\.0", text):
        return "".join(protected.groups(""))
    if re.fullmatch(
        r"[0-9]([.,][0-9]+)?E\+[0-9]+|[0-9]{1,3}([,. '][0-9]{3})+|[0-9]+[.,]00?", text, re.IGNORECASE
    ):
        raise DepthgateError(
            f"{text!r} was saved as a quantity: format the column as text and enter it again"
        )
    return text


def badges(text: str) -> tuple[str, ...]:
    found = tuple(identifier(part.strip()) for part in re.split("[;|]", text) if part.strip())
    if any("," in badge or re.fullmatch(r"[0-9]{3,}( [0-9]+)+", badge) for badge in found):
        raise DepthgateError(
            f"{text!r} may be one badge or several: write facility:card, and ; between badges"
        )
    return found


def groups(text: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in re.split(f"[{LIST_MARKS}]", text) if part.strip())


def yes_or_no(text: str) -> bool:
    if text.casefold() not in _YES | _NO:
        raise DepthgateError(f"{text!r} is neither yes nor no")
    return text.casefold() in _YES


def is_working(text: str) -> bool:
    if text.casefold() not in _YES | _NO | _WORKING | _NOT_WORKING:
        raise DepthgateError(f"{text!r} is neither active nor inactive")
    return text.casefold() in _YES | _WORKING


def order_of_dates(texts: Iterable[str]) -> DateOrder | None:
    """Day first or month first, if some of the file's dates fit only that one and none only the other."""
    fitting = {next(iter(readings)) for readings in map(_readings, texts) if len(readings) == 1}
    return fitting.pop() if len(fitting) == 1 else None


def day(text: str, order: DateOrder | None) -> date:
    readings = _readings(text)
    days = {found for its_order, found in readings.items() if order in (its_order, None)}
    if len(days) > 1:
        raise DepthgateError(f"{text!r} may have the day or the month first: give --dates dmy or --dates mdy")
    if not days:
        raise DepthgateError(
            f"{text!r} is not a date{' in that order' if readings else ''}: write it as 2030-12-31"
        )
    return days.pop()


@lru_cache(maxsize=10_000)
def _readings(text: str) -> dict[DateOrder, date]:
    bare = _TIME_OF_DAY.sub("", text[:60])
    if re.fullmatch(r"[0-9]{8}", bare):
        bare = f"{bare[:4]}-{bare[4:6]}-{bare[6:]}"
    words = re.sub(r"[-/., ]+", " ", bare)
    plain = _PLAIN_DATES + (_ORDERED_DATES["dmy"] if "." in bare else ())  # dots always mean day first
    found = {order: _parse(words, plain + formats) for order, formats in _ORDERED_DATES.items()}
    return {order: reading for order, reading in found.items() if reading}


def _parse(words: str, formats: Iterable[str]) -> date | None:
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(words, form).date()
    return None

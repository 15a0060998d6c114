"""Finds the table of people in a CSV file, as HR systems and spreadsheets save one."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from depthgate.errors import DepthgateError
from depthgate.people.cells import undefused
from depthgate.people.record import tidy

MAX_CSV_BYTES = 50_000_000
MAX_ROWS = 200_000
MAX_TITLE_ROWS = 20

_SOMEONE = "(person|personnel|employee|emp|staff|user|worker|member|student)"
_NUMBER = "(id|number|no|nr|num|code)"
# Headings are compared in lower case, without spaces or punctuation.
HEADINGS = {
    "id": f"id|person|username|login|{_SOMEONE}{_NUMBER}",
    "name": "(full|display|employee|person)?name",
    "first_name": "(first|given|fore)names?",
    "last_name": "(last|family|sur)name",
    "badges": f"(access)?(badge|card|fob|rfid)(s|uid|{_NUMBER}s?)?[0-9]?",
    "groups": "(access)?groups?",
    "valid_from": "validfrom|(start|hire)(date)?",
    "valid_until": "valid(until|to)|(end|expiry|expiration|termination|leaving)(date)?|expires",
    "suspended": "suspended|disabled",
    "active": "(is)?active|enabled|(employee|employment)?status",
}


@dataclass(frozen=True)
class Sheet:
    rows: dict[int, dict[str, str]]  # by line number: each field's text
    ignored: list[str]  # the headings of the other columns


def read_sheet(data: bytes, encoding: str | None = None, columns: Mapping[str, str] | None = None) -> Sheet:
    """`columns` gives the heading of any field whose heading is unusual. An empty one ignores it."""
    text = _decoded(data, encoding)
    named = {field: _bare(heading) for field, heading in (columns or {}).items()}
    headers = [header for delimiter in ",;\t|" for header in _headers(text, delimiter, named)]
    if not headers:
        raise DepthgateError("found no column headed 'id' or the like: name it with --column id=HEADING")
    # A title such as "Person" also looks like a header, but the real one names more fields.
    header = max(headers, key=lambda header: (sum(map(bool, header.fields)), -header.line))
    header.check(named)
    rows = {}
    for line, cells in _rows(text, header.delimiter):
        if line > header.line and cells != header.cells and (row := header.read(line, cells)):
            rows[line] = row
        if len(rows) > MAX_ROWS:
            raise DepthgateError(f"the file has more than {MAX_ROWS} rows")
    return Sheet(
        rows, [cell for cell, field in zip(header.cells, header.fields, strict=True) if cell and not field]
    )


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]
    fields: list[str | None]

    def check(self, named: Mapping[str, str]) -> None:
        for field in HEADINGS:
            alike = [cell for cell, its in zip(self.cells, self.fields, strict=True) if its == field]
            if len(alike) > 1 and field != "badges":
                raise DepthgateError(
                    f"both {alike[0]!r} and {alike[1]!r} look like the {field}: "
                    f"choose with --column {field}=HEADING"
                )
            if not alike and named.get(field):
                raise DepthgateError(f"no column has the heading given for the {field}")

    def read(self, line: int, cells: list[str]) -> dict[str, str] | None:
        filled = [cell for cell in cells if cell]
        if not filled or (len(self.cells) > 1 and _is_remark(filled)):
            return None
        if any(cells[len(self.cells) :]):
            raise DepthgateError(
                f"line {line} has more cells than the header: a {self.delimiter!r} needs quotes"
            )
        if len(cells) == 1 < len(self.cells):
            raise DepthgateError(f"line {line} is not a row of the table: it has no {self.delimiter!r}")
        row: dict[str, str] = {}
        for field, cell in zip(self.fields, cells, strict=False):
            if field:
                row[field] = ";".join(filter(None, [row.get(field), undefused(cell)]))
        return row


def _is_remark(filled: list[str]) -> bool:
    """A comment, or the footer of a report."""
    footer = r"(grand )?totals?\b[: 0-9]*|\(?[0-9]+ (rows|records)\b.*|(generated|exported|printed)[: ].*"
    return bool(re.fullmatch(footer, " ".join(filled), re.IGNORECASE)) or filled[0].startswith("# ")


def _decoded(data: bytes, encoding: str | None) -> str:
    if len(data) > MAX_CSV_BYTES:
        raise DepthgateError(f"the file is larger than {MAX_CSV_BYTES // 10**6} MB")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise DepthgateError("this is a workbook: save it as 'CSV UTF-8'")
    try:
        return data.decode(encoding or json.detect_encoding(data))  # UTF-8, -16 or -32, by its mark
    except (UnicodeError, LookupError) as error:
        raise DepthgateError(
            f"{error}: save the file as 'CSV UTF-8', or give --encoding (Excel's plain CSV is often cp1252)"
        ) from error


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text.removesuffix("\x1a"), newline="")
    # Strict, or a quote that is never closed would swallow everyone after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, [tidy(cell) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise DepthgateError(f"line {line} has a stray quote or a huge cell: {error}") from error


def _headers(text: str, delimiter: str, named: Mapping[str, str]) -> Iterator[_Header]:
    with suppress(DepthgateError):  # the wrong delimiter makes quotes look stray
        for line, cells in islice(_rows(text, delimiter), MAX_TITLE_ROWS + 1):
            fields = [_field(_bare(cell), named) for cell in cells]
            if "id" in fields:
                yield _Header(line, delimiter, cells, fields)


def _field(heading: str, named: Mapping[str, str]) -> str | None:
    given = [field for field, its in named.items() if its and its == heading]
    usual = [field for field, form in HEADINGS.items() if field not in named and re.fullmatch(form, heading)]
    return next(iter(given + usual), None)


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", tidy(heading).casefold().replace(" #", "number"))

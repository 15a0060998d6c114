"""What a check reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warn", "fail"]  # a failure keeps people out, or exposes their data
    detail: str
    advice: str = ""

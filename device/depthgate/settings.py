"""The base of every TOML table, and the one reader of TOML files."""

import difflib
import os
import reprlib
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from depthgate.errors import DepthgateError


class Section(BaseModel):
    """A table whose keys are all known."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, table: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                if nearest := difflib.get_close_matches(key.lower(), known, n=1):
                    raise ValueError(f"unknown key {key!r}; the nearest valid key is {nearest[0]!r}")
                every = ", ".join(difflib.get_close_matches(key.lower(), known, n=len(known), cutoff=0))
                raise ValueError(f"unknown key {key!r}; the valid keys here, nearest first, are {every}")
        return table


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / os.path.expanduser(path)).absolute()  # noqa: PTH111 - pathlib raises on ~nobody-here


ConfigPath = Annotated[Path, AfterValidator(_beside_the_file)]


def first_problem(error: ValidationError) -> str:
    """One line that names the key and what is wrong with it."""
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "literal_error":  # any other value may be a secret
        message += f", not {reprlib.repr(problem['input'])}"
    return f"{where}: {message}" if where else message


SectionT = TypeVar("SectionT", bound=Section)


def read_toml(path: Path, shape: type[SectionT]) -> SectionT:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return shape.model_validate(table, context={"folder": path.parent})
    except ValidationError as error:
        raise DepthgateError(f"{path}: {first_problem(error)}") from error
    except (ValueError, RecursionError) as error:
        raise DepthgateError(f"{path} is not valid TOML in UTF-8: {error}") from error

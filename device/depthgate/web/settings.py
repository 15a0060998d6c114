"""The [web] table."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from depthgate.settings import Section

Port = Annotated[int, Field(ge=1, le=65535)]


class WebSettings(Section):
    screen_port: Port = 8470  # always on loopback
    console_port: Port = 8471  # always on loopback
    remote_port: Port = 8443  # the console over TLS; closed until `depthgate operator remote`
    remote_address: IPv4Address = IPv4Address("0.0.0.0")
    texts: Path | None = None  # a translation of the screen's texts

    @field_validator("texts")
    @classmethod
    def _beside_the_configuration(cls, path: Path, info: ValidationInfo) -> Path:
        return Path(info.context["folder"]) / path if info.context else path

    @model_validator(mode="after")
    def _separate_origins(self) -> Self:
        if len({self.screen_port, self.console_port, self.remote_port}) < 3:
            raise ValueError("screen_port, console_port and remote_port must all differ")
        return self

"""The [metrics] table."""

from pydantic import Field

from depthgate.settings import Section


class MetricsSettings(Section):
    port: int = Field(default=9470, ge=0, le=65535)  # /metrics and /health, on loopback; 0 turns them off

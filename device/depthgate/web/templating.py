"""The pages' templates and static files, which ship in the package."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

TEMPLATES = Environment(
    loader=PackageLoader("depthgate.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def static_files(page: str) -> Mount:
    """Each origin serves its own folder, so the screen holds no part of the console."""
    return Mount("/static", StaticFiles(directory=str(files("depthgate.web") / "static" / page)))

"""The example scenarios, and the simulated recordings that they play."""

import shutil
from importlib.resources import files
from pathlib import Path

from depthgate.errors import DepthgateError

SCENARIOS = Path(str(files("depthgate.replay") / "scenarios"))
RECORDINGS = Path(str(files("depthgate_models") / "demo"))


def write_examples(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise DepthgateError(f"{folder} is not empty: name a new folder for the examples")
    shutil.copytree(SCENARIOS, folder, dirs_exist_ok=True)
    for kind in ("people", "scenes"):
        shutil.copytree(RECORDINGS / kind, folder / kind)

"""Loads the models that ship with the package."""

from importlib.resources import files
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from depthgate.errors import DepthgateError
from depthgate.frame import Floats

WEIGHTS = Path(str(files("depthgate_models") / "weights"))


def load_arrays(path: Path) -> dict[str, Floats]:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return {name: arrays[name].astype(np.float32) for name in arrays}
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise DepthgateError(f"the model {path} does not load: {error}") from error

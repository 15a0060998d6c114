"""Tells a face from paper or a smooth mask by its relief: eye sockets, brows, lips and the nose's sides.

It cannot tell a face from a faithful copy of that face.
"""

import numpy as np

from depthgate.face.geometry import floats
from depthgate.face.mean_face import MeanFace
from depthgate.face.quality import detail_mm, region
from depthgate.face.surface import Surface

# The nose itself is left out: an attacker can push a real one through a print.
FEATURES = region(-62, 45, 0, 48) & ~region(-30, 18, 0, 14)
BLUR_CELLS = 3.5
LEAST_RELIEF = 0.3


def relief(mean: MeanFace, surface: Surface) -> float:
    """How strongly the mean face's features show: about 1 in a face, and 0 in anything smooth."""
    seen = floats(FEATURES & np.isfinite(surface.radius_mm))
    expected_mm = detail_mm(mean.radius_mm, seen, BLUR_CELLS)
    found_mm = detail_mm(surface.radius_mm, seen, BLUR_CELLS)
    return float(np.vdot(found_mm, expected_mm) / (np.vdot(expected_mm, expected_mm) + 1e-6))

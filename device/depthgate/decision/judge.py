"""Turns a pair of embeddings into one score. Above 0 is a match, and each further unit makes a
false accept about ten times less likely among look-alikes."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from depthgate.decision.scores import nearness, svm_inputs
from depthgate.decision.svm import MonotonicSvm
from depthgate.errors import DepthgateError
from depthgate.face.shipped import WEIGHTS, load_arrays
from depthgate.frame import Floats

Security = Literal["standard", "high"]
SECURITY_MARGINS: dict[Security, float] = {"standard": 0.0, "high": 1.0}
SEARCH_MARGIN_PER_DECADE = 0.5


@dataclass(frozen=True, eq=False)
class Judge:
    svm: MonotonicSvm
    centre: Floats  # of embeddings, views by f7
    deviation: Floats
    threshold: float  # in the SVM's own units
    decade: float  # the SVM's units for ten times fewer false accepts
    least_nearness: float  # of two single frames of one person
    margin: float = 0.0

    @classmethod
    def shipped(
        cls, security: Security = "standard", tighten: float = 0.0, weights: Path = WEIGHTS
    ) -> "Judge":
        """`tighten` comes from a site's calibration."""
        if not tighten >= 0:
            raise DepthgateError(f"a calibration can only tighten the threshold, and {tighten} would not")
        arrays = load_arrays(weights / "judge.npz")
        return cls(
            MonotonicSvm(arrays),
            arrays["centre"],
            arrays["deviation"],
            float(arrays["threshold"]),
            float(arrays["decade"]),
            float(arrays["least_nearness"]),
            margin=SECURITY_MARGINS[security] + tighten,
        )

    def shaped(self, templates: Floats) -> Floats:
        """Flat templates as embeddings."""
        return templates.reshape(*templates.shape[:-1], *self.centre.shape)

    def score(self, embeddings: Floats, templates: Floats) -> np.typing.NDArray[np.float64]:
        """Embeddings end in views by f7, and templates are flat. Leading axes broadcast."""
        inputs = svm_inputs(embeddings, self.shaped(templates), self.centre, self.deviation)
        return (self.svm(inputs) - self.threshold) / self.decade - self.margin

    def could_be_one_person(self, first: Floats, second: Floats) -> bool:
        """A loose test, for frames that came together."""
        return bool(nearness(first, second) > self.least_nearness)


def search_margin(people: int) -> float:
    """What a search adds to the threshold: each person enrolled is one more whom a stranger may resemble."""
    return SEARCH_MARGIN_PER_DECADE * math.log10(max(people, 1))

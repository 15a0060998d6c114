import numpy as np
import pytest


@pytest.fixture(scope="session")
def scan_of(shared_data):
    """(person, yaw, pitch, take) -> a simulated scanner's frame and the head's true placement."""
    from simulator.heads import Heads
    from simulator.scanner import scanner_scan

    heads = Heads(shared_data / "head-model" / "ict-facekit.npz")

    def scan(person, yaw_deg=0, pitch_deg=0, take=0):
        head_mm = heads.person(np.random.default_rng([1, person]))
        rng = np.random.default_rng([2, person, take, yaw_deg % 360, pitch_deg % 360])
        return scanner_scan(heads, head_mm, rng, yaw_deg, pitch_deg)

    return scan

import platform
import shutil
import sys

import pytest

from depthgate.lab.dataset import find_subjects
from tests.lab.other_processor import compare

# Without the features that QEMU lacks and would warn about.
HASWELL = "Haswell-noTSX,-pcid,-x2apic,-tsc-deadline,-invpcid"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="runs this x86 Python in an emulator")
@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs the Debian package qemu-user")
def test_int8_model_decides_the_same_on_plain_avx2_where_8_bit_products_can_saturate(demo):
    result = compare(find_subjects(demo / "people")[:2], 1, ["qemu-x86_64", "-cpu", HASWELL, sys.executable])

    assert 0 < result["granted"] < result["decisions"]
    assert result["differ"] == 0
    assert result["largest_score_gap"] < 0.25  # floating point differs too, and moves the alignment a little
    assert result["network_outputs_equal"] == 1

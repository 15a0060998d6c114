"""The rig's sensor process, on the soak's clock and at a frame rate that gets through attempts quickly."""

import functools
import resource
import sys

import pyrealsense2 as rs

from depthgate.capture import sensor_process
from depthgate.capture.settings import CaptureSettings
from tests.capture import rig_sensor
from tests.capture.software_camera import AdvancedMode
from tests.soak import clock

FPS = 90


class FastBench(rig_sensor.Bench):
    def pump(self):
        rig_sensor.FPS = FPS  # only now: the adapter chooses among modes of up to 30
        super().pump()


if __name__ == "__main__":
    clock.follow()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    rs.rs400_advanced_mode = AdvancedMode()
    rig_sensor.load = functools.cache(rig_sensor.load.__wrapped__)
    sensor_process.serve(CaptureSettings.model_validate_json(sys.argv[1]), [FastBench().connect])

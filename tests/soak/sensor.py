"""The rig's sensor process, on the soak's clock and at a frame rate that gets through attempts quickly."""

from tests.capture import rig_sensor
from tests.soak import clock

if __name__ == "__main__":
    clock.follow()
    rig_sensor.main(pushed_fps=90)

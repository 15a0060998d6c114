"""Both daemons and Mosquitto as real processes. `pytest -s` prints how long each step took."""

import time

from tests.capture.rig import Rig
from tests.doors.broker import Listener, Mosquitto
from tests.kiosk.running import LIVE, Running, enrol

FAULTS = {"unplug": "plugged", "stall": "stalled", "hang": "SDK", "crash": "SDK crashed"}
# An attempt outlasts every fault here, so only noticing the fault can end one.
TABLES = '[capture]\nsource = "realsense"\n[policy]\nattempt_s = 15'


def test_claims_are_refused_with_the_reason_during_each_sensor_fault_and_served_after_it(tmp_path, demo):
    visit, empty = demo / "people/ada/visit-1", demo / "scenes/empty"
    with Mosquitto(tmp_path) as broker, Listener(broker.settings) as listener:
        kiosk = Running(tmp_path, broker, listener, TABLES)
        enrol(kiosk.state, demo, "ada", "1001")
        with kiosk, Rig(kiosk.state, kiosk.config) as sensor:
            kiosk.status(LIVE, "degraded", saying="no RealSense sensor is plugged in")
            assert kiosk.claim(LIVE, person="ada") == "sensor_unavailable"

            for fault, why in FAULTS.items():
                sensor.show(empty)
                kiosk.status(LIVE, "ready")
                began_s = time.monotonic()
                getattr(sensor, fault)()
                assert kiosk.claim(LIVE, person="ada") == "sensor_unavailable"
                refused_s = time.monotonic() - began_s
                kiosk.status(LIVE, "degraded", saying=why)

                ended_s = time.monotonic()
                sensor.show(visit, wait=False)
                kiosk.status(LIVE, "ready")
                resumed_s = time.monotonic() - ended_s
                assert kiosk.claim(LIVE, person="ada") == "match"
                print(f"{fault}: refused after {refused_s:.2f} s, ready after {resumed_s:.2f} s")

        assert len(listener.on(f"{LIVE}/grant")) == len(FAULTS)

"""`depthgate capture` with the rig's sensor process. See rig.py."""

import sys

from depthgate.capture import daemon
from depthgate.cli.main import main

if __name__ == "__main__":
    daemon.SENSOR_MODULE = "tests.capture.rig_sensor"
    main(["capture", *sys.argv[1:]])

"""A door kiosk that verifies faces by their shape, with a depth sensor."""

import os

# onnxruntime reports home unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The matrices here are small: a BLAS thread pool only adds start-up time and jitter.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

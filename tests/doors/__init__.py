"""Tests of the MQTT link, grants and controllers."""

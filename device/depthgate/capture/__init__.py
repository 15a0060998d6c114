"""Sensors, recordings and scan files, and the daemon that streams their frames."""

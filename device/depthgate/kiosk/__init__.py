"""The deciding loop and its wiring to frames, the store and the doors."""

"""Heads, scenes and depth sensors, simulated."""

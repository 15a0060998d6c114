"""Shipped weights and simulated demo recordings."""

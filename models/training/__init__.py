"""Trains the shipped models. The only code that needs PyTorch."""

"""Scripted scenarios through the real loop, on a virtual clock."""

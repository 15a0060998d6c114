"""Times the kiosk's stages, and stock parts for comparison, on this machine."""

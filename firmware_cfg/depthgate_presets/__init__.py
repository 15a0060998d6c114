"""Face presets for each supported RealSense model."""

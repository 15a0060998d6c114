"""Single scans: meshes and point clouds in files, and the frame that a sensor would see of them."""

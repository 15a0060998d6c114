"""From a frame to a face, an aligned surface, its views and their embedding."""

"""A project as it lies on disk: its root, its files, the TensorFlow that it pins, and who imports whom."""

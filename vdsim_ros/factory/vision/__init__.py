"""Station cameras, and the labels that they read."""

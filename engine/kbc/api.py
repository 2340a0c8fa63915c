"""The ways in: a path or a frame becomes rules."""

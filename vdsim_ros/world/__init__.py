"""The ground, and overlaps between bodies."""

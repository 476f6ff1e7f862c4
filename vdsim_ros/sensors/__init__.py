"""Measurements from the true state."""

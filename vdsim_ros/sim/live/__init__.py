"""Runs that keep pace with a clock or a controller."""

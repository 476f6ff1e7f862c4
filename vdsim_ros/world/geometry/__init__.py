"""Solid shapes, and where they collide."""

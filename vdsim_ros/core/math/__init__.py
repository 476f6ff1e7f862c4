"""Vectors, rotations, interpolation and geodesy."""

"""Shapes as arrays of triangles, for maps, floor plans and pictures. No step uses these."""

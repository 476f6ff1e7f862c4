"""Experiments that hold the cars against independent references.

The tests assert on them, and `make validation` writes them up as docs/validation.md.
"""

"""Shared vocabulary: commands, state, geodesy, errors and the body-group protocol."""

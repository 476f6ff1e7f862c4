"""Shared vocabulary: commands, state, errors, geometry, the registries and the base of systems."""

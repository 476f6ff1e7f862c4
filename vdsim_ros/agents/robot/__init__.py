"""Autonomous mobile robots (AMRs)."""

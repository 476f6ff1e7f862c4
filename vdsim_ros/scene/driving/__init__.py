"""The paths and maneuvers that cars drive."""

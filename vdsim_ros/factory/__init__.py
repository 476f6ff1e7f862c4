"""Robots on MuJoCo. Loaded only for a scene that has one."""

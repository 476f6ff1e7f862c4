"""Autoware's YAML files: a map's projection, a sensor kit and a vehicle's dimensions."""

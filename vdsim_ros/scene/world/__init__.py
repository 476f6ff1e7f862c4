"""The keys of the ground, the maps and the obstacles."""

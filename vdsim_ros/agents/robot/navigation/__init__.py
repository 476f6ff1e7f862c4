"""A robot's mapping, planning, path following and right of way."""

"""Headless runs, campaigns and their reports."""

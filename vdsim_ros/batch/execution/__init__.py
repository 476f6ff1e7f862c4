"""Stepping a campaign's runs in worker processes."""

"""From a campaign file to its resolved runs."""

"""Car dynamics over arrays of agents."""

"""`vdsim-ros doctor`: why nothing moves."""

"""`Simulation`, its metrics, and the live loop."""

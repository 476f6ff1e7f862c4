"""A car's chassis, steering, driveline and actuators."""

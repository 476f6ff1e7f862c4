"""The services of simulation_interfaces, and those of the view."""

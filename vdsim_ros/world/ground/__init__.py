"""The ground's shape, roughness and friction."""

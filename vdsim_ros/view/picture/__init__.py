"""What the 3D picture shows."""

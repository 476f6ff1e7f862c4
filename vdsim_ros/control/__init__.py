"""Command lowering, speed hold and path following."""

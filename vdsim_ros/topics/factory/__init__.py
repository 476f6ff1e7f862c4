"""A factory's topics."""

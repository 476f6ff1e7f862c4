"""The keys of `factory:`."""

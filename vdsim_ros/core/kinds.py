"""Every shipped kind, in one line each. A user's package adds its own as entry points."""

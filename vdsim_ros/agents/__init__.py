"""The agent models."""

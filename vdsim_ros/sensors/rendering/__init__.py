"""The colours of what a camera sees."""

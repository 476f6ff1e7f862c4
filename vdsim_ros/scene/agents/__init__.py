"""Reading a scene's agents."""

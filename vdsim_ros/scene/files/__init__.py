"""Finding, copying and writing the files that a scene is made of."""

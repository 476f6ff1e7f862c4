"""Triangle meshes, from STL, OBJ, COLLADA and glTF files or from arrays."""

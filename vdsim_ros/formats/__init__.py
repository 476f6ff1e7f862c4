"""One module for each outside file format. None of them knows of scenes."""

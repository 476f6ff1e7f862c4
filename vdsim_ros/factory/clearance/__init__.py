"""Whether robots fit their layout."""

"""How robots' wheels are arranged and driven, with one file for each arrangement."""

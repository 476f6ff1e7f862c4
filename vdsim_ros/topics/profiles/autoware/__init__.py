"""A car in place of that of Autoware's planning simulator."""

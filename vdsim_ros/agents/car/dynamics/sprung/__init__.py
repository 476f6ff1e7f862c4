"""The levels L3, L4 and L5: a free body on four sprung wheels."""

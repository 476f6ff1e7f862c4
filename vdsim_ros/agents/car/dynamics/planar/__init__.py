"""The levels K, L1 and L2: cars that stay in the plane of the road."""

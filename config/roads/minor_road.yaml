name: minor_road
description: A worn country road, between ISO 8608's classes B and C
mu: 0.9
psd: {gd_n0: 1.4e-4, waviness: 2.2, n_max: 4}  # m^3 at 0.1 cycles/m; slope; cycles/m

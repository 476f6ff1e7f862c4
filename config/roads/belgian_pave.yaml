name: belgian_pave
description: Cobblestones, near ISO 8608's class D and richer in short waves
mu: 0.75
psd: {gd_n0: 1.0e-3, waviness: 1.8, n_max: 8}  # m^3 at 0.1 cycles/m; slope; cycles/m

# The default.
integrator: rk4
max_substep_dt: 0.001  # s
max_substeps: 10

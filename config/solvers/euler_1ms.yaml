# First order, with a quarter of the tire evaluations.
integrator: euler
max_substep_dt: 0.001  # s
max_substeps: 10

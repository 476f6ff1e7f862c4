# A reference against which to check that a result has converged.
integrator: rk4
max_substep_dt: 0.0001  # s
max_substeps: 100

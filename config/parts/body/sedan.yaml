id: body.sedan
type: body
schema: body_v1
version: 1
label: Mid-size sedan body
body:
  mass: 1540                           # kg
  mass_sprung: 1380                    # kg
  unsprung_mass: [42, 42, 38, 38]      # kg: FL, FR, RL, RR
  inertia_diag: [560, 2350, 2650]      # kg m^2: roll, pitch, yaw
  wheelbase: 2.75                      # m
  cg_to_front: 1.22                    # m
  cg_to_rear: 1.53                     # m
  cg_height: 0.54                      # m
  track_front: 1.57                    # m
  track_rear: 1.56                     # m
  wheel_radius_nominal: 0.32           # m
  wheel_inertia: [1.6, 1.6, 1.6, 1.6]  # kg m^2
  front_overhang: 0.9                  # m
  rear_overhang: 1.0                   # m
  body_width: 1.83                     # m
  body_height: 1.45                    # m

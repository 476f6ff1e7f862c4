id: body.race_car
type: body
schema: body_v1
version: 1
label: GT race car body
body:
  mass: 1250                           # kg
  mass_sprung: 1110                    # kg
  unsprung_mass: [34, 34, 36, 36]      # kg: FL, FR, RL, RR
  inertia_diag: [400, 1550, 1750]      # kg m^2: roll, pitch, yaw
  wheelbase: 2.68                      # m
  cg_to_front: 1.32                    # m
  cg_to_rear: 1.36                     # m
  cg_height: 0.35                      # m
  track_front: 1.67                    # m
  track_rear: 1.64                     # m
  wheel_radius_nominal: 0.34           # m
  wheel_inertia: [1.6, 1.6, 1.6, 1.6]  # kg m^2
  front_overhang: 1.0                  # m
  rear_overhang: 0.9                   # m
  body_width: 2.02                     # m
  body_height: 1.18                    # m

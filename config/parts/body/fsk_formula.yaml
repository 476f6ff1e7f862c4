id: body.fsk_formula
type: body
schema: body_v1
version: 1
label: Formula Student car body
body:
  mass: 270                                # kg
  mass_sprung: 228                         # kg
  unsprung_mass: [10, 10, 11, 11]          # kg: FL, FR, RL, RR
  inertia_diag: [38, 105, 125]             # kg m^2: roll, pitch, yaw
  wheelbase: 1.55                          # m
  cg_to_front: 0.8                         # m
  cg_to_rear: 0.75                         # m
  cg_height: 0.29                          # m
  track_front: 1.22                        # m
  track_rear: 1.18                         # m
  wheel_radius_nominal: 0.23               # m
  wheel_inertia: [0.28, 0.28, 0.28, 0.28]  # kg m^2
  front_overhang: 0.8                      # m
  rear_overhang: 0.5                       # m
  body_width: 1.42                         # m
  body_height: 1.05                        # m

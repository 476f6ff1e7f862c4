id: body.sports
type: body
schema: body_v1
version: 1
label: Sports coupe body
body:
  mass: 1380                           # kg
  mass_sprung: 1224                    # kg
  unsprung_mass: [38, 38, 40, 40]      # kg: FL, FR, RL, RR
  inertia_diag: [450, 1850, 2100]      # kg m^2: roll, pitch, yaw
  wheelbase: 2.52                      # m
  cg_to_front: 1.2                     # m
  cg_to_rear: 1.32                     # m
  cg_height: 0.44                      # m
  track_front: 1.59                    # m
  track_rear: 1.58                     # m
  wheel_radius_nominal: 0.33           # m
  wheel_inertia: [1.6, 1.6, 1.6, 1.6]  # kg m^2
  front_overhang: 0.85                 # m
  rear_overhang: 0.85                  # m
  body_width: 1.86                     # m
  body_height: 1.28                    # m

id: ride.fsk_formula
type: ride
schema: ride_v1
version: 1
label: Formula Student car springs and bars
body:
  spring_stiffness: [28000, 28000, 31000, 31000]  # N/m at the wheel
  damper_coefficient: [1600, 1600, 1750, 1750]    # N s/m
  arb_stiffness_front: 9000                       # N m/rad
  arb_stiffness_rear: 3000                        # N m/rad
  roll_center_height_front: 0.03                  # m
  roll_center_height_rear: 0.05                   # m

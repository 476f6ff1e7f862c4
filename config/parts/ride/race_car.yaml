id: ride.race_car
type: ride
schema: ride_v1
version: 1
label: GT race car springs and bars
body:
  spring_stiffness: [130000, 130000, 140000, 140000]  # N/m at the wheel
  damper_coefficient: [7500, 7500, 8000, 8000]        # N s/m
  arb_stiffness_front: 70000                          # N m/rad
  arb_stiffness_rear: 25000                           # N m/rad
  roll_center_height_front: 0.03                      # m
  roll_center_height_rear: 0.06                       # m

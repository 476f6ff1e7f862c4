id: ride.sports
type: ride
schema: ride_v1
version: 1
label: Sports coupe springs and bars
body:
  spring_stiffness: [44000, 44000, 46000, 46000]  # N/m at the wheel
  damper_coefficient: [3900, 3900, 3900, 3900]    # N s/m
  arb_stiffness_front: 38000                      # N m/rad
  arb_stiffness_rear: 14000                       # N m/rad
  roll_center_height_front: 0.05                  # m
  roll_center_height_rear: 0.09                   # m

id: ride.sedan
type: ride
schema: ride_v1
version: 1
label: Mid-size sedan springs and bars
body:
  spring_stiffness: [29000, 29000, 27000, 27000]  # N/m at the wheel
  damper_coefficient: [2900, 2900, 2600, 2600]    # N s/m
  arb_stiffness_front: 26000                      # N m/rad
  arb_stiffness_rear: 9000                        # N m/rad
  roll_center_height_front: 0.06                  # m
  roll_center_height_rear: 0.11                   # m

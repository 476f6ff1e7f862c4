# The left wheel [m]: x from the axle, y from the centre line, z from the ground.
type: five_link
side: left
wheel: {center: [0, 0.82, 0.34], spin_axis: [0, 1, 0.015]}
links:
  upper_fore: {chassis: [0.21, 0.46, 0.465], knuckle: [0.035, 0.72, 0.49]}
  upper_aft: {chassis: [-0.12, 0.44, 0.463], knuckle: [-0.03, 0.72, 0.49]}
  lower_fore: {chassis: [0.34, 0.42, 0.185], knuckle: [0.05, 0.76, 0.175]}
  lower_aft: {chassis: [-0.1, 0.32, 0.188], knuckle: [-0.04, 0.76, 0.175]}
  toe_link: {chassis: [-0.2, 0.37, 0.277], knuckle: [-0.16, 0.75, 0.277]}

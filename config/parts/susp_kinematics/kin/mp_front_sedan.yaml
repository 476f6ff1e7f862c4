# The left wheel [m]: x from the axle, y from the centre line, z from the ground.
type: macpherson
side: left
wheel: {center: [0, 0.785, 0.32], spin_axis: [0, 1, 0]}
lca:
  chassis_front: [0.02, 0.37, 0.19]
  chassis_rear: [-0.29, 0.38, 0.2]
  knuckle: [0.01, 0.735, 0.185]
strut: {top: [-0.045, 0.575, 0.85], bottom: [-0.005, 0.64, 0.42]}
tie_rod: {rack: [-0.15, 0.34, 0.2725], knuckle: [-0.13, 0.71, 0.275]}

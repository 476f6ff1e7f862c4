# The left wheel [m]: x from the axle, y from the centre line, z from the ground.
type: double_wishbone
side: left
wheel: {center: [0, 0.835, 0.34], spin_axis: [0, 1, 0.02]}
lca:
  chassis_front: [0.06, 0.36, 0.16]
  chassis_rear: [-0.3, 0.36, 0.16]
  knuckle: [0.012, 0.785, 0.155]
uca:
  chassis_front: [0.07, 0.46, 0.465]
  chassis_rear: [-0.2, 0.46, 0.465]
  knuckle: [-0.022, 0.725, 0.495]
tie_rod: {rack: [0.13, 0.385, 0.235], knuckle: [0.14, 0.775, 0.238]}

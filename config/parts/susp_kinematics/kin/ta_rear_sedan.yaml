# The left wheel [m]: x from the axle, y from the centre line, z from the ground.
type: trailing_arm
side: left
wheel: {center: [0, 0.78, 0.32], spin_axis: [0, 1, 0]}
arm_pivot: {chassis_inboard: [0.4, 0.29, 0.33], chassis_outboard: [0.47, 0.63, 0.33]}

# The maker's Denavit-Hartenberg figures, in the controller's base frame, and the manual's limits.
# The elbow is held to half a turn, beyond which the arm meets itself. The radii are estimates.
id: arm.ur10e
label: Universal Robots UR10e, 1.3 m and 10 kg
payload_kg: 10
color: lightsteelblue
home_deg: [180, -110, 90, -70, -90, 0]
joints:
  - {pos: [0, 0, 0.1807], range_deg: [-360, 360], speed_deg_s: 120, radius: 0.085}
  - {rpy_deg: [90, 0, 0], range_deg: [-360, 360], speed_deg_s: 120, radius: 0.065,
     via: [[0, 0, 0.176], [-0.6127, 0, 0.176]]}
  - {pos: [-0.6127, 0, 0], range_deg: [-180, 180], speed_deg_s: 180, radius: 0.05,
     via: [[0, 0, 0.039], [-0.57155, 0, 0.039]]}
  - {pos: [-0.57155, 0, 0.17415], range_deg: [-360, 360], speed_deg_s: 180, radius: 0.045}
  - {pos: [0, -0.11985, 0], rpy_deg: [90, 0, 0], range_deg: [-360, 360], speed_deg_s: 180, radius: 0.045}
  - {pos: [0, 0.11655, 0], rpy_deg: [-90, 0, 0], range_deg: [-360, 360], speed_deg_s: 180, radius: 0.04}

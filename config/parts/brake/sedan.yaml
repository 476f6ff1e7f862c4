id: brake.sedan
type: brake
schema: brake_subsystem_v1
version: 1
label: Mid-size sedan brakes
body:
  max_brake_torque: 5600  # N m, all four wheels together
  brake_bias_front: 0.72  # the front axle's share

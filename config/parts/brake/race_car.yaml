id: brake.race_car
type: brake
schema: brake_subsystem_v1
version: 1
label: GT race car brakes
body:
  max_brake_torque: 8500  # N m, all four wheels together
  brake_bias_front: 0.64  # the front axle's share

id: brake.sports
type: brake
schema: brake_subsystem_v1
version: 1
label: Sports coupe brakes
body:
  max_brake_torque: 6000  # N m, all four wheels together
  brake_bias_front: 0.68  # the front axle's share

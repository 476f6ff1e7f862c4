id: brake.fsk_formula
type: brake
schema: brake_subsystem_v1
version: 1
label: Formula Student car brakes
body:
  max_brake_torque: 950   # N m, all four wheels together
  brake_bias_front: 0.68  # the front axle's share

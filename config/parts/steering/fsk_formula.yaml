id: steering.fsk_formula
type: steering
schema: steering_subsystem_v1
version: 1
label: Formula Student car steering
body:
  steering_ratio: 4.5
  max_steer_angle_wheel: 0.48  # rad at the road wheel
  ackerman_percent: 80         # 0 is parallel, 100 ideal

id: steering.sports
type: steering
schema: steering_subsystem_v1
version: 1
label: Sports coupe steering
body:
  steering_ratio: 13
  max_steer_angle_wheel: 0.55  # rad at the road wheel
  ackerman_percent: 60         # 0 is parallel, 100 ideal

id: steering.race_car
type: steering
schema: steering_subsystem_v1
version: 1
label: GT race car steering
body:
  steering_ratio: 11
  max_steer_angle_wheel: 0.42  # rad at the road wheel
  ackerman_percent: 30         # 0 is parallel, 100 ideal

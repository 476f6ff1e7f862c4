id: steering.sedan
type: steering
schema: steering_subsystem_v1
version: 1
label: Mid-size sedan steering
body:
  steering_ratio: 15.5
  max_steer_angle_wheel: 0.6  # rad at the road wheel
  ackerman_percent: 70        # 0 is parallel, 100 ideal

# The dimensions of Autoware's sample_vehicle, in metres and radians.
/**:
  ros__parameters:
    wheel_radius: 0.383
    wheel_base: 2.79
    wheel_tread: 1.64
    front_overhang: 1.0
    rear_overhang: 1.1
    left_overhang: 0.128
    right_overhang: 0.128
    vehicle_height: 2.5
    max_steer_angle: 0.7

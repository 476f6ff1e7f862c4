# The mounts of Autoware's awsim_sensor_kit, in metres and radians. The IMU hangs upside down.
base_link:
  sensor_kit_base_link: {x: 0.9, y: 0, z: 2, roll: -0.001, pitch: 0.015, yaw: -0.0364}
sensor_kit_base_link:
  gnss_link: {x: -0.1, y: 0, z: -0.2, roll: 0, pitch: 0, yaw: 0}
  tamagawa/imu_link: {x: 0, y: 0, z: 0, roll: 3.14159265359, pitch: 0, yaw: 3.14159265359}
  traffic_light_left_camera/camera_link: {x: 0.05, y: 0.0175, z: -0.1, roll: 0, pitch: 0, yaw: 0}

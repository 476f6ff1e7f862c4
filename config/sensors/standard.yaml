# An automotive IMU and a receiver with differential corrections.
enabled: true
seed: 1
imu_accel: {noise_std: 0.04, bias: 0.01, bias_rw: 0.001}       # m/s^2
imu_gyro: {noise_std: 0.0015, bias: 0.0003, bias_rw: 0.00005}  # rad/s
wheel_speed: {noise_std: 0.04}                                 # rad/s
steer: {noise_std: 0.0008}                                     # rad
gnss_pos: {noise_std: 0.25, bias_rw: 0.01}                     # m
gnss_vel: {noise_std: 0.04}                                    # m/s

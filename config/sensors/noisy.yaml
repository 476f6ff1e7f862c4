# Consumer-grade parts, for testing an estimator.
enabled: true
seed: 1
imu_accel: {noise_std: 0.25, bias: 0.06, bias_rw: 0.008}    # m/s^2
imu_gyro: {noise_std: 0.012, bias: 0.003, bias_rw: 0.0008}  # rad/s
wheel_speed: {noise_std: 0.25}                              # rad/s
steer: {noise_std: 0.004, bias: 0.0015}                     # rad
gnss_pos: {noise_std: 1.8, bias_rw: 0.06}                   # m
gnss_vel: {noise_std: 0.18, bias_rw: 0.005}                 # m/s

# The true state of one agent at its centre of gravity: the fields of a VDS1 STATE packet.
# World axes are east, north, up. Body axes are forward, left, up.
# Arrays run front left, front right, rear left, rear right. A diverged agent reads NaN.

std_msgs/Header header    # simulation time; frame "map"
uint32 vehicle_id

float64 x                 # world [m]
float64 y
float64 z
float64 roll              # ZYX Euler [rad]; positive lowers the right side
float64 pitch             # positive lowers the nose
float64 yaw               # 0 is east, counter-clockwise positive
float64 vx                # body [m/s]
float64 vy
float64 vz
float64 roll_rate         # body [rad/s]
float64 pitch_rate
float64 yaw_rate
float64 ax                # body [m/s^2]; net force over mass, so 0 when parked on a slope
float64 ay
float64[4] wheel_spin     # [rad/s]
float64 steer_applied     # road-wheel angle before the Ackermann split [rad]
float64 wheel_radius      # [m]
float64[4] fz             # normal load [N]
float64 rack_torque       # front aligning moments over the steering ratio [N m]
float64[4] slip_ratio     # positive when driving
float64[4] slip_angle     # [rad]; negative in a left turn
float64[4] susp           # spring compression [m]
float64 m_ax              # ax, ay, yaw_rate, steer_applied, x and y through the noise model
float64 m_ay
float64 m_wz
float64 m_steer
float64 m_gnss_x
float64 m_gnss_y
float64[4] fx             # tire force in body axes [N]
float64[4] fy
float64 throttle_applied  # 0 to 1
float64 brake_applied     # 0 to 1

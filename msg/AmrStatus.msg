# What an AMR is doing, and why it stands whenever it does.

std_msgs/Header header

# external, idle, driving, waiting, giving_way, arrived, returning, no_route, deadlock,
# stalled, docked, sensors_off, overloaded or cargo_lost
string state
string reason              # in words; empty while it drives
string waiting_for         # another robot's name, or empty
float64[] goal             # x, y and perhaps yaw, in "map"; empty without one
uint32 goals_left
uint32 goals_reached

float64 speed              # forward [m/s]
float64[2] motor_rpm       # left, right
float64 payload_kg         # on its deck
float64 accel_limit        # at this load [m/s^2]
float64 braking_limit      # [m/s^2]
float64 stopping_distance  # from this speed, at the braking limit [m]

# Pedals and steering for one car. Held until the next command or the failsafe.

std_msgs/Header header

float64 steer     # road-wheel angle [rad]; positive turns left
float64 throttle  # 0 to 1
float64 brake     # 0 to 1
int32 gear 1      # 1 forward, 0 neutral, -1 reverse
bool handbrake

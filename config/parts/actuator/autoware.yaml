id: actuator.autoware
type: actuator
schema: actuator_v1
version: 1
label: The lags that Autoware's stock controllers are tuned for
body:
  steer: {dead_time_s: 0.24, tau_s: 0.27, rate_limit: 5}  # s, s, rad/s
  throttle: {dead_time_s: 0.1, tau_s: 0.1}
  brake: {dead_time_s: 0.1, tau_s: 0.1}

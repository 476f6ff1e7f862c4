id: actuator.generic_sedan
type: actuator
schema: actuator_v1
version: 1
label: Drive-by-wire kit of a road car
body:
  steer: {dead_time_s: 0.04, tau_s: 0.1, rate_limit: 0.6, backlash: 0.001}  # s, s, rad/s, rad
  throttle: {dead_zone: 0.02, dead_time_s: 0.06, tau_s: 0.15}
  brake: {dead_zone: 0.02, dead_time_s: 0.05, tau_s: 0.1}

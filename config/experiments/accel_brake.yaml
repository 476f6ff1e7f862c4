label: Full throttle to 100 km/h, then a full stop
vehicle: sedan
level: L2
overrides: {brake_abs_enabled: true}
maneuver: {type: accel_brake, v: 27.78, brake: 1}
duration: 20

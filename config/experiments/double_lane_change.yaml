label: The obstacle avoidance course of ISO 3888-2, entered at 50 km/h
vehicle: sedan
level: L2
maneuver: {type: double_lane_change, v: 13.9}
duration: 12

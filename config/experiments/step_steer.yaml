label: A step of the steering at 80 km/h, after ISO 7401
vehicle: sedan
level: L2
maneuver: {type: step_steer, v: 22.2, steer: 0.03, at: 2, speed_hold: exact}
duration: 8

label: A sine of the steering that rests at its second peak, coasting from 80 km/h
vehicle: sedan
level: L2
maneuver: {type: sine_with_dwell, v: 22.2, steer: 0.05, frequency: 0.7, dwell: 0.5, at: 2}
duration: 7

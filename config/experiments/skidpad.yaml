label: A steady left circle, after ISO 4138
vehicle: sedan
level: L2
maneuver: {type: skidpad, radius: 150, v: 25}
duration: 40  # a lap takes 37.7 s

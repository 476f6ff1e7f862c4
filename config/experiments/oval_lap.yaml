label: A lap of the oval by pure pursuit
vehicle: sedan
level: L2
map: oval_track
maneuver: {type: path, v: 12}
duration: 30

# Two external cars side by side. With no `comms`, UDP runs in single-port mode: commands on
# port 7001, and both cars' state to port 7002 and to whoever sends commands.
id: scene.two_vehicle_race
label: A sedan and a coupe on a rolling start
rate: 200          # Hz
cmd_timeout: 0.1   # s without a command before a car brakes
fleet:
  - {id: 0, blueprint: vehicle.sedan_comfort, x0: -15, y0: -1.5, vx0: 12}
  - {id: 1, blueprint: vehicle.sports_aggressive, x0: -15, y0: 1.5, vx0: 12}

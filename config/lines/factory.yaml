name: The factory scene, as planned
target_cycle: 17  # s
steps:
  - {name: Read the label, time: 2}
  - {name: Load, time: 9}
  - {name: Carry and return, time: 70, stations: 3}
  - {name: Unload, time: 9}

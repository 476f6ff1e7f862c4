id: scene.loop
label: A race car drives round the inside of a vertical loop
stunt: {ground: loop, center_x: 0, center_z: 12, radius_m: 12}
agents:
  - id: 0
    name: ego
    level: L5
    control: internal
    spawn: {vx: 26}
    vehicle: {blueprint: vehicle.race_gt}

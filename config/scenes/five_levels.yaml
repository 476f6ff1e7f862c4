id: scene.five_levels
label: One sedan at each level on one oval, with a wet patch in a bend
map:
  road:
    friction_patches:
      - {polygon: [[110, -20], [135, -20], [135, 20], [110, 20]], mu: 0.6, blend: 2}
  driving_line: {shape: oval, R: 50, L: 150}
agents:
  - &car
    id: 0
    name: kinematic
    level: K
    control: internal
    path: {shape: {type: oval, R: 50, L: 150}}
    spawn: {x: 50, y: -50, vx: 14}
  - {<<: *car, id: 1, name: bicycle, level: L1, spawn: {x: 30, y: -50, vx: 14}}
  - {<<: *car, id: 2, name: planar, level: L2, spawn: {x: 10, y: -50, vx: 14}}
  - <<: *car
    id: 3
    name: sprung
    level: L3
    spawn: {x: -10, y: -50, vx: 14}
    vehicle:
      blueprint: vehicle.sedan_powertrain
      parts: {actuator: actuator.generic_sedan}
      overrides: {powertrain.shift.start_gear: 3, brake_abs_enabled: true}
  - <<: *car
    id: 4
    name: hardpoints
    level: L4
    spawn: {x: -30, y: -50, vx: 14}
    vehicle: {blueprint: vehicle.sedan_l3, parts: {tire: tire.generic_mf2002}}
  - {<<: *car, id: 5, name: free, level: L5, spawn: {x: -50, y: -50, vx: 14}}

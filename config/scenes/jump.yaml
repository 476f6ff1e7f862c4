id: scene.jump
label: A sedan jumps off a ramp, every 8 s
stunt: {ground: ramp, x_start: 30, x_top: 38, height_m: 1.0, lip_m: 0, repeat_s: 8}
agents:
  - {id: 0, name: ego, level: L5, control: internal, spawn: {vx: 16}}

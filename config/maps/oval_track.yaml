description: Level, dry oval with bends of 25 m radius and straights of 80 m
road:
  surface: {ref: flat, mu: 1.0}
driving_line: {type: shape, shape: oval, R: 25, L: 80, n: 320}

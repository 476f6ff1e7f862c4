description: Level, dry ground with a straight line of 500 m
road:
  surface: {ref: flat, mu: 1.0}
driving_line: {type: straight, length: 500}

description: Flat, dry figure-8 track
road:
  surface: {ref: flat, mu: 1.0}
driving_line: {type: waypoints, source: paths/figure8_centerline.yaml}

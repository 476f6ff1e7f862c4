id: powertrain.sedan_engine
type: powertrain
schema: powertrain_v1
version: 1
label: Two-litre turbocharged petrol engine
body:
  powertrain:
    engine:
      idle_rpm: 750
      redline_rpm: 6400
      inertia: 0.16  # kg m^2
      rpm_breaks: [750, 1500, 2200, 3500, 4800, 5800, 6400]
      throttle_breaks: [0, 0.3, 0.65, 1]
      torque_map:  # N m; a row for each throttle break
        - [-8, -16, -21, -29, -38, -46, -52]
        - [62, 88, 96, 84, 66, 48, 36]
        - [108, 170, 204, 200, 184, 156, 130]
        - [135, 232, 290, 295, 288, 254, 218]

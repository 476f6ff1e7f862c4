id: vehicle.sedan_powertrain
version: 1
label: Mid-size sedan with an engine map and an automatic gearbox
level: L2
parts:
  body: body.sedan
  aero: aero.sedan
  ride: ride.sedan
  brake: brake.sedan
  steering: steering.sedan
  drivetrain: drivetrain.sedan_gearbox
  powertrain: powertrain.sedan_engine
  tire: tire.default_pacejka

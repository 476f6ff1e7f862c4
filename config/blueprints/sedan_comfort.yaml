id: vehicle.sedan_comfort
version: 1
label: Mid-size sedan
level: L2
parts:
  body: body.sedan
  aero: aero.sedan
  ride: ride.sedan
  brake: brake.sedan
  steering: steering.sedan
  drivetrain: drivetrain.sedan
  tire: tire.default_pacejka

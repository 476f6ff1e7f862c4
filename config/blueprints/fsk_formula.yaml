id: vehicle.fsk_formula
version: 1
label: Formula Student car
level: L2
parts:
  body: body.fsk_formula
  aero: aero.fsk_formula
  ride: ride.fsk_formula
  brake: brake.fsk_formula
  steering: steering.fsk_formula
  drivetrain: drivetrain.fsk_formula
  tire: tire.sport_grip

id: vehicle.sports_aggressive
version: 1
label: Sports coupe
level: L2
parts:
  body: body.sports
  aero: aero.sports
  ride: ride.sports
  brake: brake.sports
  steering: steering.sports
  drivetrain: drivetrain.sports
  tire: tire.sport_grip

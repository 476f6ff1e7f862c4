id: vehicle.race_gt
version: 1
label: GT race car
level: L2
parts:
  body: body.race_car
  aero: aero.race_car
  ride: ride.race_car
  brake: brake.race_car
  steering: steering.race_car
  drivetrain: drivetrain.race_car
  tire: tire.sport_grip

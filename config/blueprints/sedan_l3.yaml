id: vehicle.sedan_l3
version: 1
label: Mid-size sedan with suspension hardpoints
level: L3
parts:
  body: body.sedan
  aero: aero.sedan
  ride: ride.sedan
  brake: brake.sedan
  steering: steering.sedan
  drivetrain: drivetrain.sedan
  tire: tire.default_pacejka
  front_chassis: chassis.mp_front_sedan
  rear_chassis: chassis.ta_rear_sedan

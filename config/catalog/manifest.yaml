# The figures are typical of each class of car, and measured on none.
catalog_id: vdsim_ros.builtin
catalog_version: 1
blueprints:
  - {id: vehicle.fsk_formula, path: blueprints/fsk_formula.yaml}
  - {id: vehicle.race_gt, path: blueprints/race_gt.yaml}
  - {id: vehicle.sedan_comfort, path: blueprints/sedan_comfort.yaml}
  - {id: vehicle.sedan_l3, path: blueprints/sedan_l3.yaml}
  - {id: vehicle.sedan_powertrain, path: blueprints/sedan_powertrain.yaml}
  - {id: vehicle.sports_aggressive, path: blueprints/sports_aggressive.yaml}
parts:
  - {id: actuator.generic_sedan, path: parts/actuator/generic_sedan.yaml}
  - {id: actuator.ideal, path: parts/actuator/ideal.yaml}
  - {id: aero.fsk_formula, path: parts/aero/fsk_formula.yaml}
  - {id: aero.race_car, path: parts/aero/race_car.yaml}
  - {id: aero.sedan, path: parts/aero/sedan.yaml}
  - {id: aero.sports, path: parts/aero/sports.yaml}
  - {id: body.fsk_formula, path: parts/body/fsk_formula.yaml}
  - {id: body.race_car, path: parts/body/race_car.yaml}
  - {id: body.sedan, path: parts/body/sedan.yaml}
  - {id: body.sports, path: parts/body/sports.yaml}
  - {id: brake.fsk_formula, path: parts/brake/fsk_formula.yaml}
  - {id: brake.race_car, path: parts/brake/race_car.yaml}
  - {id: brake.sedan, path: parts/brake/sedan.yaml}
  - {id: brake.sports, path: parts/brake/sports.yaml}
  - {id: chassis.5link_rear_sports, path: parts/chassis/5link_rear_sports.yaml}
  - {id: chassis.dw_front_sports, path: parts/chassis/dw_front_sports.yaml}
  - {id: chassis.mp_front_sedan, path: parts/chassis/mp_front_sedan.yaml}
  - {id: chassis.ta_rear_sedan, path: parts/chassis/ta_rear_sedan.yaml}
  - {id: drivetrain.fsk_formula, path: parts/drivetrain/fsk_formula.yaml}
  - {id: drivetrain.race_car, path: parts/drivetrain/race_car.yaml}
  - {id: drivetrain.sedan, path: parts/drivetrain/sedan.yaml}
  - {id: drivetrain.sedan_gearbox, path: parts/drivetrain/sedan_gearbox.yaml}
  - {id: drivetrain.sports, path: parts/drivetrain/sports.yaml}
  - {id: powertrain.sedan_engine, path: parts/powertrain/sedan_engine.yaml}
  - {id: ride.fsk_formula, path: parts/ride/fsk_formula.yaml}
  - {id: ride.race_car, path: parts/ride/race_car.yaml}
  - {id: ride.sedan, path: parts/ride/sedan.yaml}
  - {id: ride.sports, path: parts/ride/sports.yaml}
  - {id: steering.fsk_formula, path: parts/steering/fsk_formula.yaml}
  - {id: steering.race_car, path: parts/steering/race_car.yaml}
  - {id: steering.sedan, path: parts/steering/sedan.yaml}
  - {id: steering.sports, path: parts/steering/sports.yaml}
  - {id: tire.default_pacejka, path: parts/tire/default_pacejka.yaml}
  - {id: tire.generic_mf2002, path: parts/tire/generic_mf2002.yaml}
  - {id: tire.low_mu, path: parts/tire/low_mu.yaml}
  - {id: tire.sport_grip, path: parts/tire/sport_grip.yaml}

id: drivetrain.race_car
type: drivetrain
schema: drivetrain_v1
version: 1
label: GT race car drivetrain
body:
  drive_type: RWD                 # FWD, RWD or AWD
  differential: LSD               # Open, LSD or Locked
  lsd_preload: 0.22               # torque bias at no speed difference
  lsd_ramp: 0.4                   # s/rad
  max_motor_torque: 510           # N m before the final drive
  max_motor_rpm: 10500            # 0 for no limit
  final_drive_ratio: 4.6
  engine_rotational_inertia: 0.1  # kg m^2

id: drivetrain.sports
type: drivetrain
schema: drivetrain_v1
version: 1
label: Sports coupe drivetrain
body:
  drive_type: RWD                  # FWD, RWD or AWD
  differential: LSD                # Open, LSD or Locked
  lsd_preload: 0.15                # torque bias at no speed difference
  lsd_ramp: 0.25                   # s/rad
  max_motor_torque: 440            # N m before the final drive
  max_motor_rpm: 11000             # 0 for no limit
  final_drive_ratio: 5.0
  engine_rotational_inertia: 0.15  # kg m^2

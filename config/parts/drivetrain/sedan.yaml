id: drivetrain.sedan
type: drivetrain
schema: drivetrain_v1
version: 1
label: Mid-size sedan drivetrain
body:
  drive_type: RWD                  # FWD, RWD or AWD
  differential: Open               # Open, LSD or Locked
  max_motor_torque: 310            # N m before the final drive
  max_motor_rpm: 9500              # 0 for no limit
  final_drive_ratio: 5.2
  engine_rotational_inertia: 0.18  # kg m^2

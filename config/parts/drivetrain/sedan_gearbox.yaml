id: drivetrain.sedan_gearbox
type: drivetrain
schema: drivetrain_v3
version: 1
label: Six-speed automatic, for an engine part
body:
  drive_type: RWD
  differential: Open
  powertrain:
    gearbox:
      gear_ratios: [3.9, 2.3, 1.55, 1.16, 0.88, 0.7]
      reverse_ratio: 3.4
      final_drive: 3.3
      efficiency: 0.93
      shift_time: 0.25  # s
    shift: {mode: auto, upshift_rpm: 5600, downshift_rpm: 1500}  # or mode: manual

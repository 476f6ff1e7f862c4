id: motor.amr_standard
type: motor
schema: amr_motor_v1
version: 1
label: Motors of amr.standard
body:
  motor_rpm: 3000  # at the motor
  motor_torque: 0.35  # N m, of each motor
  gear_ratio: 25
  efficiency: 0.85

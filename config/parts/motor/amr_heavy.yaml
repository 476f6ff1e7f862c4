id: motor.amr_heavy
type: motor
schema: amr_motor_v1
version: 1
label: Motors of amr.heavy
body:
  motor_rpm: 3000  # at the motor
  motor_torque: 1.8  # N m, of each motor
  gear_ratio: 30
  efficiency: 0.85

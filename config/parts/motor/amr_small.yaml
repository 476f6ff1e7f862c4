id: motor.amr_small
type: motor
schema: amr_motor_v1
version: 1
label: Motors of amr.small
body:
  motor_rpm: 7600  # at the motor
  motor_torque: 0.00085  # N m, of each motor
  gear_ratio: 100
  efficiency: 0.7

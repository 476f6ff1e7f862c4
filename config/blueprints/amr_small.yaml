id: amr.small
version: 1
label: Robot the size of a TurtleBot3 Waffle
parts:
  body: body.amr_small
  motor: motor.amr_small
  wheel: wheel.amr_small

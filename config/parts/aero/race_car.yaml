id: aero.race_car
type: aero
schema: aero_v1
version: 1
label: GT race car aerodynamics
body:
  aero_drag_coeff: 0.46
  frontal_area: 2.05     # m^2
  aero_lift_front: 1.0   # positive is downforce
  aero_lift_rear: 1.5

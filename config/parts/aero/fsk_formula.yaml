id: aero.fsk_formula
type: aero
schema: aero_v1
version: 1
label: Formula Student car aerodynamics
body:
  aero_drag_coeff: 1.1
  frontal_area: 1.1     # m^2
  aero_lift_front: 1.2  # positive is downforce
  aero_lift_rear: 1.5

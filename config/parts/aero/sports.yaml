id: aero.sports
type: aero
schema: aero_v1
version: 1
label: Sports coupe aerodynamics
body:
  aero_drag_coeff: 0.33
  frontal_area: 2.0      # m^2
  aero_lift_front: 0.1   # positive is downforce
  aero_lift_rear: 0.2

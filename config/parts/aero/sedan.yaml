id: aero.sedan
type: aero
schema: aero_v1
version: 1
label: Mid-size sedan aerodynamics
body:
  aero_drag_coeff: 0.29
  frontal_area: 2.25     # m^2
  aero_lift_front: 0.0   # positive is downforce
  aero_lift_rear: 0.0

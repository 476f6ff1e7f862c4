id: chassis.mp_front_sedan
type: chassis
schema: kinematics_l3_native_v1
version: 1
label: MacPherson front axle
body:
  path: parts/susp_kinematics/kin/mp_front_sedan.yaml

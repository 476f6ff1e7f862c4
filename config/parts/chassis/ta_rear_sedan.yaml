id: chassis.ta_rear_sedan
type: chassis
schema: kinematics_l3_native_v1
version: 1
label: Trailing-arm rear axle
body:
  path: parts/susp_kinematics/kin/ta_rear_sedan.yaml

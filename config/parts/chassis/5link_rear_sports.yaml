id: chassis.5link_rear_sports
type: chassis
schema: kinematics_l3_native_v1
version: 1
label: Five-link rear axle
body:
  path: parts/susp_kinematics/kin/5link_rear_sports.yaml

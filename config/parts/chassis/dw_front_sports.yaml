id: chassis.dw_front_sports
type: chassis
schema: kinematics_l3_native_v1
version: 1
label: Double-wishbone front axle
body:
  path: parts/susp_kinematics/kin/dw_front_sports.yaml

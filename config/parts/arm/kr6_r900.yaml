# The lengths, ranges and speeds that the maker and ROS-Industrial publish. The radii are estimates.
id: arm.kr6_r900
label: KUKA KR 6 R900 sixx, 0.9 m and 6 kg
payload_kg: 6
color: darkorange
home_deg: [0, -90, 90, 0, 90, 0]
flange_rpy_deg: [0, 90, 0]
joints:
  - {pos: [0, 0, 0.4], axis: [0, 0, -1], range_deg: [-170, 170], speed_deg_s: 360, radius: 0.1}
  - {pos: [0.025, 0, 0], axis: [0, 1, 0], range_deg: [-190, 45], speed_deg_s: 300, radius: 0.08}
  - {pos: [0.455, 0, 0], axis: [0, 1, 0], range_deg: [-120, 156], speed_deg_s: 360, radius: 0.07}
  - {pos: [0, 0, 0.035], axis: [-1, 0, 0], range_deg: [-185, 185], speed_deg_s: 381, radius: 0.055}
  - {pos: [0.42, 0, 0], axis: [0, 1, 0], range_deg: [-120, 120], speed_deg_s: 388, radius: 0.045}
  - {pos: [0.08, 0, 0], axis: [-1, 0, 0], range_deg: [-350, 350], speed_deg_s: 615, radius: 0.03}

# What autoware.launch.py gives the files that it includes, unless its command line says otherwise.
# Together they start Autoware's planning simulation without the built-in car.
autoware:
  launch_sensing: false
  launch_localization: false
  launch_perception: false
  launch_vehicle_interface: false
  launch_system_monitor: false
  system_run_mode: planning_simulation
  launch_dummy_diag_publisher: true
  is_simulation: true
  # There is no point cloud map to take a pose's height from.
  rviz_initial_pose_auto_fix_target: vector_map
  gnss_initial_pose_auto_fix_target: vector_map

simulator:
  launch_dummy_vehicle: false
  launch_dummy_perception: true
  launch_dummy_doors: true
  launch_scenario_simulator_v2_adapter: false
  scenario_simulation: false
  perception/enable_detection_failure: true
  perception/enable_object_recognition: true
  perception/enable_traffic_light: false
  perception/use_base_link_z: true
  sensing/visible_range: 300.0
  initial_engage_state: true

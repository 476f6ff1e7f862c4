id: scene.autoware
label: Autoware's sample vehicle, with its interface and AWSIM's sensors

run: {mode: api}  # no UDP bridges
projection: autoware/map_projector_info.yaml  # the argument map_path takes its place
ground_height: 40  # until an initial pose says otherwise

agents:
  - id: 0
    name: ego
    spawn: {x: 81000, y: 50000}
    ros:
      profile: autoware
      localization: ground_truth  # external leaves the state to Autoware's EKF, none to NDT too
      initial_gear: PARK
    vehicle:
      blueprint: vehicle.sedan_comfort
      vehicle_info: autoware/vehicle_info.param.yaml  # or the argument vehicle_model
      calibration: autoware/calibration.yaml  # or the argument sensor_model
      overrides: {brake_abs_enabled: true}

# What nav2.launch.py lays over nav2_bringup's own nav2_params.yaml. Nav2 drives without any of it.
amcl:
  ros__parameters:
    set_initial_pose: true  # the launch file adds the robot's spawn

# A ray that meets nothing is +inf, and only with these does it clear what has moved away.
local_costmap:
  local_costmap:
    ros__parameters:
      voxel_layer:
        scan: {inf_is_valid: true}
global_costmap:
  global_costmap:
    ros__parameters:
      obstacle_layer:
        scan: {inf_is_valid: true}

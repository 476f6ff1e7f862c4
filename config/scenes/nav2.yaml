id: scene.nav2
label: A robot the size of a TurtleBot3 in two rooms, with Nav2's topics and frames

run: {mode: api}  # no UDP bridges
sim: {rate: 100}
occupancy_map: nav2/rooms.yaml  # its walls are real, and it is published as /map

agents:
  - id: 0
    name: robot
    spawn: {x: -2, y: -0.5}
    ros:
      profile: nav2
      localization: ground_truth  # external leaves map to odom, and the map, to AMCL and its server
    vehicle:
      blueprint: amr.small
      sensors:
        - {id: imu, type: imu, mount: [0, 0, 0.078]}
        - id: lidar
          type: lidar
          mount: [-0.064, 0, 0.132]
          params: {range_min: 0.12, range_max: 20, range_noise_std: 0.01}

obstacles:  # not on the map
  - {id: crate, shape: box, size: [0.4, 0.4, 0.4], pos: [1.5, 0.6, 0.2], color: peru}

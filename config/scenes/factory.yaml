id: scene.factory
label: Orders pass a camera, and three AMRs carry them from one arm to another

sim: {rate: 100, t_end: 462}

agents:  # an internal AMR without goals or payload works for the factory, and parks at its spawn
  - &robot
    id: 0
    name: amr1
    control: internal
    speed: 1.15
    spawn: {x: 7.5, y: 2, yaw: 1.5708}
    vehicle:
      blueprint: amr.standard
      sensors:
        - {id: imu, type: imu, mount: [0, 0, 0.15]}
        - {id: lidar, type: lidar, mount: [0, 0, 0.18], params: {range_noise_std: 0.005}}
  - {<<: *robot, id: 1, name: amr2, spawn: {x: 5.5, y: 1.2, yaw: 1.5708}}
  - {<<: *robot, id: 2, name: amr3, spawn: {x: 3.5, y: 1.2, yaw: 1.5708}}

factory:
  robots: 3  # more are copies of the last, and start at these places
  parking: [[1.5, 1.2, 1.5708], [29.5, 1.2, 1.5708], [27.5, 1.2, 1.5708]]
  in_line: 8  # the most boxes in the hall at once
  products:
    - {id: gears, size: [0.3, 0.24, 0.16], mass: 6, color: red}
    - {id: valves, size: [0.3, 0.24, 0.2], mass: 4, color: blue}
    - {id: sensors, size: [0.26, 0.22, 0.14], mass: 2, color: yellow}
  orders:
    - {count: 26, every: 17, jitter: 5, from: infeed, to: outfeed}
  conveyors:
    - {id: infeed, from: [0.6, 8.6], to: [4.6, 8.6]}
    - {id: outfeed, from: [26.4, 8.6], to: [30.4, 8.6]}
  cameras:
    - {id: reader, conveyor: infeed, at: 1.6, height: 0.9, params: {fov_deg: 40}}
  arms:
    - {id: loader, model: arm.ur10e, pos: [5.2, 8.6, 0.6], yaw: -2.356}
    - {id: unloader, model: arm.ur10e, pos: [25.8, 8.6, 0.6], yaw: -0.785}
  docks:
    - {id: load_dock, pos: [5.2, 7.6], yaw: 0, queue: [[3.2, 6.6, 0], [3.2, 4.8, 0]]}
    - {id: unload_dock, pos: [25.8, 7.6], yaw: 0, queue: [[23, 8.4, 0], [28.5, 5, 3.1416]]}
  stations:
    - {arm: loader, from: infeed, to: load_dock}
    - {arm: unloader, from: unload_dock, to: outfeed}
  line: factory  # lines/factory.yaml, for the report's line review

obstacles:  # a hall of 31 by 10 m
  - {id: south, shape: box, size: [31.4, 0.2, 2.5], pos: [15.5, -0.1, 1.25], color: gainsboro}
  - {id: north, shape: box, size: [31.4, 0.2, 2.5], pos: [15.5, 10.1, 1.25], color: gainsboro}
  - {id: west, shape: box, size: [0.2, 10, 2.5], pos: [-0.1, 5, 1.25], color: gainsboro}
  - {id: east, shape: box, size: [0.2, 10, 2.5], pos: [31.1, 5, 1.25], color: gainsboro}
  # The only way across is the aisle between these. It is 1.6 m wide, so one robot fits.
  - {id: rack_south, shape: box, size: [4, 4.2, 2], pos: [15.5, 2.1, 1], color: steelblue}
  - {id: rack_north, shape: box, size: [4, 4.2, 2], pos: [15.5, 7.9, 1], color: steelblue}
  - {id: pillar, shape: cylinder, radius: 0.2, height: 4, pos: [21.5, 2.5, 2], color: gold}
  - {id: crate, shape: box, size: [0.8, 0.8, 0.7], pos: [10.5, 9.2, 0.35], color: peru}

# Clear of ports 7000 to 7399, where every Fast DDS process takes one.
comms:
  channels:
    - {source: amr1.state, template: vds1, to: [{ip: 127.0.0.1, port: 6902}]}

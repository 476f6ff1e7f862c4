id: scene.warehouse
label: Three AMRs that find their own way between racks

sim: {rate: 100}  # MuJoCo steps at 2 ms whatever this says

agents:
  - id: 0
    name: picker
    control: internal  # maps what its sensors see, and plans by that alone
    spawn: {x: 2, y: 2}
    goals: [[21.5, 8], [11, 12.4], [2, 8], [12, 3.7]]  # x, y and perhaps yaw
    repeat_goals: true
    vehicle:
      blueprint: amr.standard
      payload_kg: 100
      sensors:
        - {id: imu, type: imu, mount: [0, 0, 0.15]}
        - {id: lidar, type: lidar, mount: [0, 0, 0.18], params: {range_noise_std: 0.005}}
        - {id: cam, type: camera, mount: [0.45, 0, 0.25], params: {width: 160, height: 120}}

  - id: 1
    name: runner
    control: internal
    spawn: {x: 22, y: 10, yaw: 3.1416}
    goals: [[2.5, 6], [8, 14.5], [22, 14], [21, 2]]
    repeat_goals: true
    vehicle: {blueprint: amr.standard}  # with the default IMU, GNSS and lidar

  - id: 2
    name: pallet
    control: internal
    spawn: {x: 2, y: 14}
    goals: [[21.5, 4.5, 0], [2.5, 11, 3.1416]]
    repeat_goals: true
    vehicle:
      blueprint: amr.heavy
      payload_kg: 600
      payload: {size: [1.2, 0.8, 0.9], friction: 0.5}

obstacles:  # a hall of 24 by 16 m
  - {id: south, shape: box, size: [24.4, 0.2, 2.5], pos: [12, -0.1, 1.25], color: gainsboro}
  - {id: north, shape: box, size: [24.4, 0.2, 2.5], pos: [12, 16.1, 1.25], color: gainsboro}
  - {id: west, shape: box, size: [0.2, 16, 2.5], pos: [-0.1, 8, 1.25], color: gainsboro}
  - {id: east, shape: box, size: [0.2, 16, 2.5], pos: [24.1, 8, 1.25], color: gainsboro}
  # The aisle between rack_b and rack_c is 1.5 m wide: one standard robot fits, and no heavy one.
  - &rack {id: rack_a, shape: box, size: [12, 1, 2], pos: [12, 1.9, 1], color: steelblue}
  - {<<: *rack, id: rack_b, size: [12, 2, 2], pos: [12, 6.25, 1]}
  - {<<: *rack, id: rack_c, size: [12, 2, 2], pos: [12, 9.75, 1]}
  - {<<: *rack, id: rack_d, size: [7, 1, 2], pos: [14.5, 15.5, 1]}
  - {id: pillar_west, shape: cylinder, radius: 0.2, height: 4, pos: [4, 12.6, 2], color: gold}
  - {id: pillar_east, shape: cylinder, radius: 0.2, height: 4, pos: [20, 12.6, 2], color: gold}
  - {id: crate, shape: box, size: [0.8, 0.8, 0.7], pos: [5, 0.8, 0.35], color: peru}
  - {id: duct, shape: box, size: [0.6, 16, 0.4], pos: [19, 8, 2.3], color: silver}

expect:
  - {metric: contacts, max: 0}

# Clear of ports 7000 to 7399, where every Fast DDS process takes one.
comms:
  channels:
    - {source: picker.state, template: vds1, to: [{ip: 127.0.0.1, port: 6902}]}

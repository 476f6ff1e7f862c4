id: scene.figure8
label: A car to drive, and two that lap a figure 8

sim:
  dt: 0.005        # s per step
  t_end: 0         # s; 0 runs until stopped
  time_scale: 1.0  # 2 is twice real time; 0 is as fast as possible
map: map.figure8
origin: {lat: 37.5665, lon: 126.978, alt: 38}  # where (0, 0, 0) lies on the earth
sensors: standard  # the noise of every agent's sensors; also: truth, noisy
seed: 1

agents:
  - id: 0
    name: ego          # topics are /ego/..., frames ego/...
    control: external  # brakes until a command arrives on a topic or over UDP
    spawn: {x: -24, y: -58, yaw: 0}  # the centre of gravity [m, rad], inside the southern bend
    vehicle:
      blueprint: vehicle.sedan_comfort  # `vdsim-ros catalog` lists the choices
      sensors:  # mounts are measured from the ground under the rear axle's middle
        - {id: gnss, type: gnss, mount: {pos: [1.0, 0, 1.45]}, rate: 10}
        - {id: imu, type: imu, mount: {pos: [1.5, 0, 0.5]}, rate: 100}
        - {id: wheels, type: wheel_speed, rate: 50}
        # These two cost nothing until something subscribes.
        - id: lidar
          type: lidar
          mount: {pos: [1.2, 0, 1.8]}
          params: {beams: 1024, channels: 32, range_max: 100, range_noise_std: 0.01}
        - id: cam
          type: camera
          mount: {pos: [1.8, 0, 1.3]}
          params: {width: 640, height: 480, fov_deg: 90}

  - id: 1
    name: coupe
    control: internal  # follows its path at the path's speed, or at `speed`
    path: paths/figure8_centerline.yaml
    spawn: {x: -15, y: -1.5, vx: 12}
    vehicle: {blueprint: vehicle.sports_aggressive}

  - id: 2
    name: gt
    control: internal
    path: paths/figure8_centerline.yaml
    spawn: {x: 15, y: -1.5, vx: 12}
    vehicle: {blueprint: vehicle.race_gt}

obstacles:  # pos is the centre, and size the full extent
  - &cone {id: gate_left, shape: cylinder, radius: 0.15, height: 0.7, color: orangered,
           pos: [-10, -55, 0.35]}
  - {<<: *cone, id: gate_right, pos: [-10, -61, 0.35]}
  # Cones inside the southern bend
  - {<<: *cone, id: cone1, pos: [11.0, -30.7, 0.35]}
  - {<<: *cone, id: cone2, pos: [13.2, -43.5, 0.35]}
  - {<<: *cone, id: cone3, pos: [11.0, -56.3, 0.35]}
  - {<<: *cone, id: cone4, pos: [4.5, -67.6, 0.35]}
  - {<<: *cone, id: cone5, pos: [-5.5, -76.0, 0.35]}
  - {<<: *cone, id: cone6, pos: [-17.7, -80.4, 0.35]}
  - {<<: *cone, id: cone7, pos: [-30.8, -80.4, 0.35]}
  - {<<: *cone, id: cone8, pos: [-43.0, -76.0, 0.35]}
  - {<<: *cone, id: cone9, pos: [-53.0, -67.6, 0.35]}
  - {<<: *cone, id: cone10, pos: [-59.5, -56.3, 0.35]}
  - {<<: *cone, id: cone11, pos: [-61.8, -43.5, 0.35]}
  - {<<: *cone, id: cone12, pos: [-59.5, -30.7, 0.35]}
  - {<<: *cone, id: cone13, pos: [-53.0, -19.4, 0.35]}
  - {<<: *cone, id: cone14, pos: [-43.0, -11.0, 0.35]}
  # Barriers outside both bends
  - &barrier {id: barrier1, shape: box, size: [14, 0.5, 1], color: firebrick,
              pos: [23.8, -43.5, 0.5], rpy: [0, 0, -1.57]}
  - {<<: *barrier, id: barrier2, pos: [20.9, -59.9, 0.5], rpy: [0, 0, 1.22], color: white}
  - {<<: *barrier, id: barrier3, pos: [12.5, -74.4, 0.5], rpy: [0, 0, 0.87]}
  - {<<: *barrier, id: barrier4, pos: [-0.2, -85.1, 0.5], rpy: [0, 0, 0.52], color: white}
  - {<<: *barrier, id: barrier5, pos: [-15.9, -90.8, 0.5], rpy: [0, 0, 0.17]}
  - {<<: *barrier, id: barrier6, pos: [-32.6, -90.8, 0.5], rpy: [0, 0, -0.17], color: white}
  - {<<: *barrier, id: barrier7, pos: [-48.2, -85.1, 0.5], rpy: [0, 0, -0.52]}
  - {<<: *barrier, id: barrier8, pos: [-61.0, -74.4, 0.5], rpy: [0, 0, -0.87], color: white}
  - {<<: *barrier, id: barrier9, pos: [-69.4, -59.9, 0.5], rpy: [0, 0, -1.22]}
  - {<<: *barrier, id: barrier10, pos: [-72.2, -43.5, 0.5], rpy: [0, 0, -1.57], color: white}
  - {<<: *barrier, id: barrier11, pos: [-69.4, -27.1, 0.5], rpy: [0, 0, 1.22]}
  - {<<: *barrier, id: barrier12, pos: [-61.0, -12.6, 0.5], rpy: [0, 0, 0.87], color: white}
  - {<<: *barrier, id: barrier13, pos: [-20.9, 56.9, 0.5], rpy: [0, 0, 1.22]}
  - {<<: *barrier, id: barrier14, pos: [0.2, 82.1, 0.5], rpy: [0, 0, 0.52], color: white}
  - {<<: *barrier, id: barrier15, pos: [32.6, 87.8, 0.5], rpy: [0, 0, -0.17]}
  - {<<: *barrier, id: barrier16, pos: [61.0, 71.4, 0.5], rpy: [0, 0, -0.87], color: white}
  - {<<: *barrier, id: barrier17, pos: [72.2, 40.5, 0.5], rpy: [0, 0, -1.57]}
  - {<<: *barrier, id: barrier18, pos: [61.0, 9.6, 0.5], rpy: [0, 0, 0.87], color: white}

# Clear of ports 7000 to 7399, where every Fast DDS process takes one.
comms:
  channels:
    - {direction: in, template: vds1_cmd, listen: {port: 6901}}
    - {source: ego.state, template: vds1, to: [{ip: 127.0.0.1, port: 6902}]}
    - {source: ego.sensor.gnss, template: nmea_gga, to: [{ip: 127.0.0.1, port: 10110}]}

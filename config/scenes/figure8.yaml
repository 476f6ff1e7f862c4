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
    spawn: {x: -10, y: -120, yaw: 0}  # the centre of gravity [m, rad], clear of the track
    vehicle:
      blueprint: vehicle.sedan_comfort  # `vdsim-ros catalog` lists the choices
      sensors:  # mounts are measured from the ground under the rear axle's middle
        - {id: gnss, type: gnss, mount: {pos: [1.0, 0, 1.45]}, rate: 10}
        - {id: imu, type: imu, mount: {pos: [1.5, 0, 0.5]}, rate: 100}
        - {id: wheels, type: wheel_speed, rate: 50}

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

# Clear of ports 7000 to 7399, where every Fast DDS process takes one.
comms:
  channels:
    - {direction: in, template: vds1_cmd, listen: {port: 6901}}
    - {source: ego.state, template: vds1, to: [{ip: 127.0.0.1, port: 6902}]}
    - {source: ego.sensor.gnss, template: nmea_gga, to: [{ip: 127.0.0.1, port: 10110}]}

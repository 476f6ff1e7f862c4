# A controller on the bench: commands in, state and a GNSS sentence out.
name: hil_setup
channels:
  - {direction: in, template: vds1_cmd, listen: {port: 7001}}
  - {source: ego.state, template: vds1, to: [{ip: 127.0.0.1, port: 7002}]}
  - {source: ego.sensor.gnss, template: nmea_gga, to: [{ip: 127.0.0.1, port: 9001}]}

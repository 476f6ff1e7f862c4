# The first agent as text, one datagram per step on each port.
name: json_nmea
channels:
  - {direction: in, template: vds1_cmd, listen: {port: 7001}}
  - {source: ego.state, template: json, to: [{ip: 127.0.0.1, port: 7100}]}
  - source: ego.state
    template: nmea_gga
    origin: {lat: 37.5665, lon: 126.978, alt: 38}
    to: [{ip: 127.0.0.1, port: 9001}]

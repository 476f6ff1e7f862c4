# The first agent's binary state goes to two readers, such as a controller and a logger.
name: vds1_loopback
channels:
  - {direction: in, template: vds1_cmd, listen: {port: 7001}}
  - source: ego.state
    template: vds1
    to: [{ip: 127.0.0.1, port: 7100}, {ip: 127.0.0.1, port: 7101}]

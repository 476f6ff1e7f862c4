"""A plug-in: lines of separated numbers, as a microcontroller would read and write them."""
# ruff: noqa: ARG002

from vdsim_ros import Codec, Command, CommandPacket, Schema, key


class CsvLine(Codec):
    """Sends `id,t,x,vx,throttle` or `id,t,sensor,values...`, and receives `id,t,steer,throttle`."""

    class Params(Schema):
        """The keys of a `csv` channel."""

        separator: str = key(",", "", "What stands between two fields of a line.")

    sends_state = sends_sensors = receives_commands = True
    required_signal = "imu_accel"

    def encode_state(self, state, agent_id, seq, timestamp):
        return self._line(agent_id, timestamp, state.x, state.vx, state.throttle_applied)

    def encode_sample(self, sample, agent_id, sensor, timestamp):
        return self._line(agent_id, timestamp, sensor, *sample.accel)

    def decode_command(self, datagram):
        agent_id, timestamp, steer, throttle = datagram.decode().split(self.params.separator)
        command = Command(float(steer), float(throttle), brake=0)
        return CommandPacket(command, int(agent_id), timestamp=float(timestamp))

    def _line(self, *fields):
        return self.params.separator.join(map(str, fields)).encode()

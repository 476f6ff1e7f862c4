"""The ROS profile of a shuttle bus, which counts its passengers."""

from vdsim_ros import Input, Profile, SceneError, StockSensor, System, Topic, key, serialise

COUNT = "std_msgs/msg/Int32"


class Passengers(System):
    """Who is on board, by the shuttle's row."""

    saved = ("counts",)

    def setup(self):
        self.counts = {}

    def add(self, row, _agent):
        self.counts[row] = 0

    def remove(self, row, _agent):
        del self.counts[row]

    def board(self, agent, count):
        row, seats = self.sim.row(agent.id), agent.profile.seats
        if self.counts[row] + count > seats:
            raise SceneError(f"it has only {seats} seats")
        self.counts[row] += count


class Shuttle(Profile):
    """A shuttle bus."""

    seats: int = key(8, "1", "How many passengers it takes.", ge=1)

    systems = ("passengers",)
    root_frame = "chassis"
    stock_sensors = {"imu": StockSensor("imu", "ins_link", {"data": "/ins"})}

    def topic_names(self, agent):
        return super().topic_names(agent) | {"boarding": "doors/in", "free_seats": "/free_seats"}

    def outputs(self, sim, row, agent):
        def render(_stamp_ns):
            return serialise(COUNT, {"data": self.seats - sim.systems["passengers"].counts[row]})

        yield from super().outputs(sim, row, agent)
        yield Topic("free_seats", COUNT, render)

    def inputs(self, loop, agent):
        def board(message):
            loop.sim.systems["passengers"].board(agent, message.data)

        yield Input("boarding", (COUNT,), board)

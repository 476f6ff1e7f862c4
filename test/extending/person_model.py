"""A walking person, as `vehicle: {model: person}`, and a trolley that brings its own URDF."""

from math import cos, sin

from vdsim_ros import (
    AgentModel,
    BodySystem,
    Box,
    Schema,
    Topic,
    TwistCommand,
    Wheel,
    key,
    serialise,
)

FLOAT_TYPE = "std_msgs/msg/Float64"


class PersonParams(Schema):
    """A person, who walks straight ahead until told otherwise."""

    height: float = key(1.8, "m", "The height of the head.", gt=0)
    pace: float = key(0.0, "m/s", "The speed without a command.", ge=0)


class Walking(BodySystem):
    tables = {"walked": float}

    def step(self, _phase):
        for row, agent in self.agents.items():
            twist = self.commands.get(row, TwistCommand(agent.model.params.pace))
            now, stride = self.sim.state(agent.id), twist.linear * self.dt
            x, y = now.x + stride * cos(now.yaw), now.y + stride * sin(now.yaw)
            yaw = now.yaw + twist.angular * self.dt
            self.set_motion(row, (x, y, yaw), (twist.linear, 0, twist.angular))
            self.walked[row] += abs(stride)


class Person(AgentModel):
    Params = PersonParams
    system = Walking
    commands = (TwistCommand,)

    @property
    def boxes(self):
        height = self.params.height
        return (Box((0, 0, height / 2), (0.3, 0.5, height)),)

    def check(self, agent, _scene):
        if self.params.height > 3:
            raise agent.error("nobody is that tall", "height")
        if self.params.pace > 3:
            yield "that is running"

    def summary(self, _scene):
        return {"height [m]": f"{self.params.height:g}"}

    def topic_names(self, _agent):
        return ["walked"]

    def outputs(self, sim, row, _agent):
        def render(_stamp_ns):
            return serialise(FLOAT_TYPE, {"data": sim.system(self.name).walked[row]})

        yield Topic("walked", FLOAT_TYPE, render)


class Trolley(Person):
    wheels = (Wheel("near", (0, 0.3, 0.1), 0.1, 0.05), Wheel("far", (0, -0.3, 0.1), 0.1, 0.05))

    def urdf(self, agent):
        return f'<robot name="trolley"><link name="{agent.frame("base_link")}"/></robot>'

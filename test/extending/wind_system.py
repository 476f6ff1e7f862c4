"""A gusty crosswind that pushes every agent, switched on by the scene key `wind:`."""

import numpy as np

from vdsim_ros import Phase, Schema, System, Topic, Verdict, key, serialise

FLOAT_TYPE = "std_msgs/msg/Float64"


class WindKeys(Schema):
    """A wind along the world's y axis."""

    speed: float = key(10.0, "m/s", "The mean speed.")
    gusts: float = key(0.0, "m/s", "The standard deviation of the speed.", ge=0)
    drag_area: float = key(4.0, "m^2", "An agent's side area, times its drag coefficient.")


class Wind(System):
    keys = WindKeys
    phases = (Phase.CONTROL,)
    saved = ("random", "speed")
    tables = {"impulses": np.dtype(float)}

    def setup(self):
        self.random, self.speed = np.random.default_rng(self.sim.scene.seed), self.settings.speed

    def step(self, _phase):
        self.speed = self.random.normal(self.settings.speed, self.settings.gusts)
        force = 0.6 * self.settings.drag_area * self.speed * abs(self.speed)
        for row, agent in self.agents.items():
            self.sim.push(agent.id, (0, force, 0), self.dt)
            self.impulses[row] += force * self.dt

    def metrics(self, row):
        return {"wind_impulse": float(self.impulses[row])}

    def verdicts(self):
        return [Verdict("wind", "is no storm", abs(self.speed) < 25, f"{self.speed:.0f} m/s")]

    def summary(self):
        return {"last_speed": self.speed}

    def topics(self):
        yield Topic("/wind", FLOAT_TYPE, lambda _: serialise(FLOAT_TYPE, {"data": self.speed}))

    @classmethod
    def names(cls, _scene):
        return {"topics": ["/wind"]}

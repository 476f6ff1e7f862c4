"""Plug-ins with the mistakes that a newcomer makes."""

from vdsim_ros import Schema, SensorTopic, SensorType, System


class NoSensor:
    pass


class Gauge(SensorType):
    topic, fields = "range", (("range", 1.0),)

    def measure(self, _context):
        return dict(self.fields)

    def topics(self):
        return {self.topic: SensorTopic("sensor_msgs/msg/Range", dict)}


class BadTopic(Gauge):
    topic = "my range"


class BadField(Gauge):
    fields = (("distance", 1.0),)


class BadValue(Gauge):
    fields = (("range", "far"),)


class NoPhases(System):
    keys = Schema

    def step(self, _phase):
        pass

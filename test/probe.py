"""A user's ROS node, inside the test's process."""

from math import atan2, cos, sin

import rclpy
from geometry_msgs.msg import Pose
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sockets import wait_until


def stamp_ns(stamp):
    return stamp.sec * 10**9 + stamp.nanosec


def yaw_of(turn):
    return atan2(2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y**2 + turn.z**2))


def pose_at(x=0.0, y=0.0, yaw=0.0, z=0.0):
    pose = Pose()
    pose.position.x, pose.position.y, pose.position.z = float(x), float(y), float(z)
    pose.orientation.z, pose.orientation.w = sin(yaw / 2), cos(yaw / 2)
    return pose


def links(messages):
    """By child, the latest transform in some TFMessages."""
    return {t.child_frame_id: t for message in messages for t in message.transforms}


class Probe:
    def __init__(self, domain):
        self._context = rclpy.Context()
        rclpy.init(
            context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._clients = {}

    def listen(self, kind, topic, *, latched=False, depth=5000, qos=None):
        """A list that grows while the probe waits."""
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        messages = []
        self.node.create_subscription(
            kind, topic, messages.append, qos or QoSProfile(depth=depth, durability=durability)
        )
        return messages

    def until(self, condition):
        return wait_until(condition, between=lambda: self._executor.spin_once(timeout_sec=0.02))

    def send_until(self, topic, message, condition):
        publisher = self.node.create_publisher(type(message), topic, 1)
        self.until(lambda: condition() or publisher.publish(message))
        self.node.destroy_publisher(publisher)

    def ask(self, kind, name, /, **fields):
        """A future."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.until(self._clients[name].service_is_ready)
        return self._clients[name].call_async(kind.Request(**fields))

    def call(self, kind, name, /, **fields):
        future = self.ask(kind, name, **fields)
        self.until(future.done)
        return future.result()

    def set_parameter(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "/sim/set_parameters", parameters=parameters).results[0]

    def get_parameter(self, name):
        answer = self.call(GetParameters, "/sim/get_parameters", names=[name])
        return parameter_value_to_python(answer.values[0])

    def publisher(self, kind, topic, qos=1):
        """Once it has a reader."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def close(self):
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)

"""A user's ROS node, inside the test's process."""

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sockets import wait_until


def stamp_ns(stamp):
    return stamp.sec * 10**9 + stamp.nanosec


class Probe:
    def __init__(self, domain):
        self._context = rclpy.Context()
        rclpy.init(
            context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def listen(self, kind, topic, *, latched=False, depth=5000):
        """A list that grows while the probe waits."""
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        messages = []
        self.node.create_subscription(
            kind, topic, messages.append, QoSProfile(depth=depth, durability=durability)
        )
        return messages

    def until(self, condition):
        return wait_until(condition, between=lambda: self._executor.spin_once(timeout_sec=0.02))

    def send_until(self, topic, message, condition):
        publisher = self.node.create_publisher(type(message), topic, 1)
        self.until(lambda: condition() or publisher.publish(message))
        self.node.destroy_publisher(publisher)

    def set_parameter(self, name, value):
        client = self.node.create_client(SetParameters, "/sim/set_parameters")
        self.until(client.service_is_ready)
        future = client.call_async(
            SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        )
        self.until(future.done)
        return future.result().results[0]

    def close(self):
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)

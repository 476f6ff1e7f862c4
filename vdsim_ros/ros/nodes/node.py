"""What our nodes have in common: their lifetime, parameters, logging and endpoints."""

import importlib
import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.exceptions import ParameterException
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.ros.nodes.overrides import clean_overrides, refuse_unknown
from vdsim_ros.ros.options import ARGUMENTS, NODE_PARAMETERS, Options, parse_options

# A bridge sends its name here once commands and states can cross it.
READY_TOPIC = "/vdsim/_ready"
# rcl ends its messages with places in its own source.
_RCL_SOURCE = re.compile(r"\s*, at \S+:\d+")
_PUBLISH_TRIES, _PUBLISH_AGAIN_S = 1000, 0.001


@contextmanager
def running_node(name: str, arguments: list[str]) -> Iterator[Any]:
    """A node whose end also frees DDS's ports and shared memory. Raises SceneError."""
    node = _started(name, arguments)
    logger = logging.getLogger("vdsim_ros")
    logger.addHandler(_RosLog(node.get_logger()))
    logger.setLevel(logging.INFO)
    try:
        clean_overrides(node)
        if name in NODE_PARAMETERS:
            refuse_unknown(node, arguments, NODE_PARAMETERS[name])
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def _started(name: str, arguments: list[str]) -> Any:
    try:
        rclpy.init(args=[name, *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except _rclpy.UnknownROSArgsError as error:
        raise SceneError(f"unknown ROS arguments {error}") from None
    except _rclpy.RCLError as error:
        raise SceneError(_RCL_SOURCE.sub("", str(error))) from None
    try:
        return rclpy.create_node(name)
    except ParameterException as error:
        raise SceneError(str(error)) from None


class _RosLog(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to the line that it is called from.
        if record.levelno >= logging.ERROR:
            self._logger.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def declare_options(node: Any, names: Sequence[str], changeable: Sequence[str] = ()) -> Options:
    """Declares these launch arguments as parameters, and reads them."""
    texts = {}
    for name in names:
        descriptor = ParameterDescriptor(
            description=ARGUMENTS[name][1], dynamic_typing=True, read_only=name not in changeable
        )
        value = node.declare_parameter(name, None, descriptor).value
        if not isinstance(value, str | int | float | None):
            raise SceneError(f"expected one value, found the list {list(value)}", key=name)
        texts[name] = "" if value is None else str(value)
    return parse_options(texts)


def message_class(type_name: str) -> Any:
    """The class of a type such as `nav_msgs/msg/Odometry` or `std_srvs/srv/Empty`."""
    package, folder, name = type_name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.{folder}"), name)
    except ImportError:
        raise RunError(f"the message package {package} is missing; run `rosdep install`") from None


def latched_qos(depth: int = 1) -> Any:
    """Keeps messages for readers that join later."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def create_publisher(node: Any, type_name: str, topic: str, qos: Any) -> Any:
    """A publisher without QoS event handlers, each of which would burden the executor."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_class(type_name), topic, qos, event_callbacks=events)


def create_subscription(
    node: Any, type_name: str, topic: str, callback: Callable[[Any], None], qos: Any, **options: Any
) -> Any:
    """A subscription without QoS event handlers."""
    events = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(
        message_class(type_name), topic, callback, qos, event_callbacks=events, **options
    )


def publish(publisher: Any, message: Any) -> None:
    """Fast DDS 3 refuses a message while the oldest one, whose place it takes, is being sent."""
    for _ in range(_PUBLISH_TRIES - 1):
        try:
            publisher.publish(message)
            return
        except _rclpy.RCLError:
            time.sleep(_PUBLISH_AGAIN_S)
    publisher.publish(message)

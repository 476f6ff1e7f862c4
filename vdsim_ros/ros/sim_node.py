"""The `sim` node."""

import gc
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor

from vdsim_ros.core.errors import RunError
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.ros.node import declare_options, running_node
from vdsim_ros.ros.options import CHANGEABLE, SIM_PARAMETERS, Options
from vdsim_ros.ros.plan import scene_for
from vdsim_ros.ros.startup import claim_domain, report_joined
from vdsim_ros.topics.naming import check_names

if TYPE_CHECKING:
    from vdsim_ros.sim.live import LiveLoop

log = logging.getLogger(__name__)


def run(name: str, arguments: list[str], stop: StopRequest) -> None:
    """Runs a scene until its end or a stop."""
    with claim_domain(), running_node(name, arguments) as node:
        launcher = report_joined()
        options = declare_options(node, SIM_PARAMETERS, CHANGEABLE)
        awaited = ParameterDescriptor(
            description="Bridges to wait for", dynamic_typing=True, read_only=True
        )
        bridges = node.declare_parameter("bridges", None, awaited).value or []
        loop = stop.unless_stopped(lambda: _load(options))
        # A launcher has printed these already.
        for warning in [] if launcher else loop.sim.warnings:
            log.warning("%s", warning)
        # Imported here because it needs numba, which loads while the bridges join.
        from vdsim_ros.ros.sim_door import RosDoor

        door = RosDoor(node, loop, bridges)
        scene = loop.sim.scene
        log.info(
            "Running %s at %g Hz: %s", scene.id, 1 / loop.sim.dt, ", ".join(loop.sim.agents[:20])
        )
        # A full collection over everything loaded so far would stall the loop.
        gc.freeze()
        with _serving_parameters(node):
            loop.run(door, stop)
        door.outputs.flush()
        if loop.sim.diverged and not stop:
            raise RunError(f"diverged: {', '.join(loop.sim.diverged)}")


def _load(options: Options) -> "LiveLoop":
    scene = scene_for(options)
    check_names(scene)
    from vdsim_ros.sim.live import LiveLoop
    from vdsim_ros.sim.simulation import Simulation

    return LiveLoop(
        Simulation(scene), paused=options.paused, scale_is_given=options.time_scale is not None
    )


@contextmanager
def _serving_parameters(node: Any) -> Iterator[None]:
    """The executor sleeps in its own thread until a request comes."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    done = threading.Event()
    finish = node.create_guard_condition(done.set)

    def spin() -> None:
        while not done.is_set():
            executor.spin_once()

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finish.trigger()
        thread.join()
        executor.shutdown()

"""The `sim` node."""

import gc
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.ros.launcher.plan import output_folders, scene_for
from vdsim_ros.ros.nodes.node import declare_options, running_node
from vdsim_ros.ros.nodes.overrides import refuse_unknown_sensors
from vdsim_ros.ros.options import CHANGEABLE, SIM_PARAMETERS, Options
from vdsim_ros.ros.packages import missing_for_profiles
from vdsim_ros.ros.startup import claim_domain, report_joined
from vdsim_ros.scene.model import Scene
from vdsim_ros.topics.naming import check_names
from vdsim_ros.wire.codec import BRIDGES

if TYPE_CHECKING:
    from vdsim_ros.sim.live.loop import LiveLoop

log = logging.getLogger(__name__)

# The longest that a thread which writes files may keep the loop waiting.
_THREAD_TURN_S = 0.001


def run(name: str, arguments: list[str], stop: StopRequest) -> None:
    """Runs a scene until its end or a stop."""
    with claim_domain(), running_node(name, arguments) as node:
        launcher = report_joined()
        options = declare_options(node, SIM_PARAMETERS, CHANGEABLE)
        awaited = ParameterDescriptor(
            description="Bridges to wait for", dynamic_typing=True, read_only=True
        )
        bridges = node.declare_parameter("bridges", None, awaited).value or []
        if not (isinstance(bridges, list) and set(bridges) <= set(BRIDGES)):
            expected = f"expected a list of {' and '.join(BRIDGES)}"
            raise SceneError(f"{expected}, found {bridges!r}", key="bridges")
        out, bag = output_folders(options)
        scene = scene_for(options)
        check_names(scene)
        refuse_unknown_sensors(node, scene)
        if problem := missing_for_profiles(scene.agents):
            raise RunError(problem)
        loop = stop.unless_stopped(lambda: _load(scene, options), must_run=bool(scene.expect))
        # A launcher has printed those that need no simulation.
        for warning in loop.sim.start_warnings if launcher else loop.sim.warnings:
            log.warning("%s", warning)
        # Imported here because they need numba, which loads while the bridges join.
        from vdsim_ros.results.recording import record_run, require_success
        from vdsim_ros.ros.nodes.frontend import RosFrontend

        frontend = RosFrontend(node, loop, bridges)
        log.info(
            "Running %s at %g Hz: %s", scene.id, 1 / loop.sim.dt, ", ".join(loop.sim.agents[:20])
        )
        # A full collection over everything loaded so far would stall the loop.
        gc.freeze()
        sys.setswitchinterval(_THREAD_TURN_S)
        try:
            with record_run(loop.sim, out, bag, frontend.topics), _serving_parameters(node):
                loop.run(frontend, stop)
            require_success(loop.sim, stopped=bool(stop) or loop.quitting)
        finally:
            frontend.close(finish=not stop)


def _load(scene: Scene, options: Options) -> "LiveLoop":
    from vdsim_ros.sim.live.loop import LiveLoop
    from vdsim_ros.sim.simulation import Simulation

    sim = Simulation(scene)
    sim.ray_sensors.compile()
    return LiveLoop(sim, paused=options.paused, scale_is_given=options.time_scale is not None)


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

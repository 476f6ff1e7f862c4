"""The checks of a scene that need physics."""

from importlib.util import find_spec

from vdsim_ros.core.contact import Contact
from vdsim_ros.core.errors import SceneError, missing_extra
from vdsim_ros.core.kinds import SYSTEMS
from vdsim_ros.core.limits import MAX_OVERLAPPING_CARS
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.scene.model import Agent, Scene, Timing
from vdsim_ros.scene.size import check_size
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.world.geometry.overlap import overlapping_spawns


def check_physics(scene: Scene) -> list[str]:
    """Returns warnings. Raises SceneError for an agent that cannot be stepped soundly."""
    check_size(scene)
    warnings = scene.no_fix_warnings()
    for obstacle in [obstacle for obstacle in scene.obstacles if obstacle.mass][:1]:
        check_obstacle(obstacle)
    for name in scene.settings:
        SYSTEMS[name].check(scene)
    for agent in scene.agents:
        if scene.timing.lockstep and not agent.internal:
            _check_lockstep(agent, scene.timing)
        if agent.model.is_indoors and scene.ground.shape == "loop":
            raise agent.error(f"{agent.model.noun} cannot drive in a loop")
        warnings += [str(agent.error(doubt)) for doubt in agent.model.check(agent, scene)]
    passing = [agent for agent in scene.agents if not agent.model.resolves_contacts]
    for count, (agent, other) in enumerate(overlapping_spawns(passing), 1):
        if count > MAX_OVERLAPPING_CARS:
            raise agent.error(
                f"over {MAX_OVERLAPPING_CARS:,} cars start inside others; give each a spawn"
            )
        until = " until they have parted" if agent.is_solid and other.is_solid else ""
        problem = f"starts overlapping {other.label}; cars pass through each other{until}"
        warnings.append(str(agent.error(problem)))
    return warnings


def check_obstacle(obstacle: Obstacle) -> None:
    """Raises SceneError if it is free, and MuJoCo is not installed."""
    if obstacle.mass and not find_spec("mujoco"):
        feature = f"'{obstacle.id}', an obstacle with a mass,"
        raise SceneError(missing_extra(feature, "mujoco", "factory"))


def check_spawns(scene: Scene, contacts: list[Contact]) -> list[str]:
    """From the contacts at time 0. Raises SceneError for one that would hurl its agent away."""
    agents, warnings = {agent.name: agent for agent in scene.agents}, []
    for contact in (contact for contact in contacts if contact.agent in agents):
        agent = agents[contact.agent]
        other = agents[contact.other] if contact.kind == "agent" else None
        if agent.model.resolves_contacts or (other and other.model.resolves_contacts):
            problem = contact.as_overlap(other.label if other else None)
            raise agent.error(f"starts {problem}; move its spawn")
        if not other:
            warnings.append(str(agent.error(f"starts touching '{contact.other}'")))
    return warnings


def _check_lockstep(agent: Agent, timing: Timing) -> None:
    if not agent.profile.supports_lockstep:
        raise agent.error(
            f"the {agent.profile.name} profile cannot run in lockstep, because its stack runs on "
            "timers and answers no state; leave lockstep out, or pause and use /sim/step_simulation"
        )
    if timing.control_steps * timing.dt_ns < agent.model.step_ns:
        rate = f"{agent.model.noun} has a new state at {NS_PER_S / agent.model.step_ns:g} Hz"
        raise agent.error(f"{rate}; lockstep needs sim.control_rate of at most that")

"""A scene's AMRs: their commands, their autonomy and their status.

This is the only way from the simulation to a navigator, and it passes samples, the robot's own pose
and load, and the other robots' beacons.
"""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field, replace
from math import isfinite, pi
from typing import TYPE_CHECKING, Any

import numpy as np

from vdsim_ros.agents.robot.model import Amr
from vdsim_ros.agents.robot.navigation.driving import Driving, cruise_speed
from vdsim_ros.agents.robot.navigation.following import Pose
from vdsim_ros.agents.robot.navigation.mapping import Floor, MapUpdater, map_updaters
from vdsim_ros.agents.robot.navigation.navigator import Navigator
from vdsim_ros.agents.robot.navigation.traffic import Beacon, Board
from vdsim_ros.agents.robot.status import AmrStatus
from vdsim_ros.core.bodies import BODY, Floats, Indices, columns
from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.scene.agents.amr import Cargo, Goal
from vdsim_ros.scene.model import BODY_FIELDS, ORDER_FIELDS, Agent
from vdsim_ros.scene.world.parts import as_vector
from vdsim_ros.sensors.ray_sensors import RaySensors
from vdsim_ros.sensors.rig import SensorRig

if TYPE_CHECKING:
    from vdsim_ros.multibody.system import MujocoSystem

log = logging.getLogger(__name__)

_LOG_PAUSE_S = 60.0
_DECISION_S = 0.05
_FASTEST = 1e3
# Where there are ramps, what rises by less than this is taken for one.
_STEEPEST_RAMP = 0.15
_ON_PLANE_M = 0.005
_AT = columns(BODY)
_POSE_COLUMNS = np.hstack(
    [_AT["base_pos_w"][:2], _AT["yaw"], _AT["base_vel_b"][0], _AT["yaw_rate"]]
)


@dataclass
class NavigationState:
    """All that the robots remember. The dicts are by row of the body table."""

    board: Board = field(default_factory=Board)
    beacons: dict[int, Beacon] = field(default_factory=dict)
    # Where each robot's Pose lies in the flat body table.
    pose_columns: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    navigators: dict[int, Navigator] = field(default_factory=dict)
    updaters: dict[int, dict[int, MapUpdater]] = field(default_factory=dict)  # then by sensor row
    # How far the clock has been set ahead of the navigators' own time, which never jumps.
    clock_lead_s: float = 0.0


class Robots(System):
    """Robots are named by their rows in the body table."""

    phases = (Phase.SENSE, Phase.DECIDE)
    saved = ("navigation",)
    agents: Mapping[int, Agent[Amr]]

    def setup(self) -> None:
        self.mujoco: MujocoSystem = self.engine.system("mujoco")
        self._rig: SensorRig = self.engine.system("sensors")
        self._rays: RaySensors = self.engine.system("ray_sensors")
        self._period = max(1, round(_DECISION_S / self.dt))
        self._next_logs: dict[tuple[str, str], float] = {}
        self.navigation = NavigationState()
        # The step of the last decision, and MuJoCo's table of robots from before it.
        self._before_decision = (-1, self.mujoco.robots)

    def add(self, row: int, agent: Agent) -> None:
        amr, navigation = self.agents[row].model, self.navigation
        navigation.beacons[row] = beacon = Beacon(agent.name, amr.radius, amr.half_size)
        self._relist()
        if agent.internal:
            limits = amr.drive.limits(self.engine.scene.ground.mu)
            cruise, lag = cruise_speed(limits, agent.speed), self._period * self.dt
            driving = Driving(navigation.board, beacon, amr, limits, cruise, lag)
            driving.extend_map((agent.spawn.x, agent.spawn.y))
            navigator = Navigator(driving, repeats=agent.repeat_goals)
            navigator.set_goals(agent.goals)
            navigation.navigators[row], navigation.updaters[row] = navigator, self._updaters(row)
            # They decide in order of arrival, even if this one takes another's place.
            rows = filter(navigation.navigators.__contains__, self.agents)
            navigation.navigators = {k: navigation.navigators[k] for k in rows}

    def place(self, placements: Mapping[int, Placement]) -> None:
        navigation, poses = self.navigation, self._poses().tolist()
        for row in placements:
            beacon = navigation.beacons[row]
            beacon.pose = Pose(*poses[beacon.index])
            navigation.board.claim_sweep(beacon)
            if navigator := navigation.navigators.get(row):
                navigator.driving.extend_map(beacon.pose[:2])
                navigator.start_anew()

    def remove(self, row: int, _agent: Agent) -> None:
        state = self.navigation
        for by_row in (state.beacons, state.navigators, state.updaters):
            by_row.pop(row, None)
        self._relist()

    def replace(self, row: int, before: Agent[Any], placement: Placement) -> None:
        """A robot that is rebuilt goes on with its goals, its load and its map."""
        agent, old = self.agents[row], self.navigation.navigators.get(row)
        if agent.differs(before, ORDER_FIELDS):
            self.mujoco.set_twist(row, 0.0, 0.0)
        elif not agent.differs(before, BODY_FIELDS):
            if old and agent.differs(before, ("sensors", "noise")):
                self.navigation.updaters[row] = self._updaters(row)
            return
        super().replace(row, before, placement)
        if not (old and (navigator := self.navigation.navigators.get(row))):
            return
        if agent.goals == before.goals:
            navigator.set_goals(old.goals)
        navigator.goals_reached, navigator.held_for = old.goals_reached, old.held_for
        if old.driving.cargo != before.model.cargo:
            self.set_load(row, old.driving.cargo)
        # A map is made for one size of robot.
        if self.agents[row].model.radius == before.model.radius:
            navigator.driving.grid = old.driving.grid

    def step(self, phase: Phase) -> None:
        engine = self.engine
        if not self.navigation.navigators:
            return
        if phase is Phase.SENSE:
            if self._rig.are_rays_due:
                self._look(engine.steps)
        elif engine.steps % self._period == 0:
            self._decide(engine.steps, engine.time)

    def shift_clock(self, _steps: int, seconds: float) -> None:
        self.navigation.clock_lead_s += seconds

    def set_command(self, row: int, command: AnyCommand) -> bool:
        twist = self.agents[row].model.drive.twist(command)
        if is_finite := all(map(isfinite, astuple(command))):
            linear, angular = (min(max(value, -_FASTEST), _FASTEST) for value in twist)
            self.mujoco.set_twist(row, linear, angular)
        return is_finite

    def set_goals(self, row: int, goals: Iterable[Goal]) -> bool:
        if not self.agents[row].internal:
            raise self.agents[row].error("takes goals only with 'control: internal'")
        self.navigation.navigators[row].set_goals(goals)
        return True

    def set_load(self, row: int, cargo: Cargo | None) -> None:
        """Tells a robot what a factory has put on its deck."""
        laden = replace(self.agents[row].model, cargo=cargo)
        limits = laden.drive.limits(self.engine.scene.ground.mu)
        self.navigation.navigators[row].driving.set_load(laden, limits)

    def applied_twist(self, row: int) -> tuple[float, float]:
        """The twist that a robot obeyed in the last step, at whose end it may have got the next."""
        step, before = self._before_decision
        robots = before if step == self.engine.steps else self.mujoco.robots
        robot = robots[self.mujoco.indices[row]]
        return float(robot["linear"]), float(robot["angular"])

    def metrics(self, row: int) -> dict[str, float | None]:
        navigator = self.navigation.navigators.get(row)
        return {"goals_reached": navigator.goals_reached if navigator else 0}

    def status(self, row: int) -> AmrStatus:
        amr, body = self.agents[row].model, self.engine.bodies[row]
        navigator, speed = self.navigation.navigators.get(row), float(body["base_vel_b"][0])
        loaded = navigator.driving.cargo if navigator else amr.cargo
        cargo, mu = None if self._has_lost_cargo(row) else loaded, self.engine.scene.ground.mu
        if cargo != amr.cargo:
            amr, mu = replace(amr, cargo=cargo), float(body["road_mu"])
        limits = amr.drive.limits(mu)
        hindrance = self._hindrance(row)
        state, reason = (
            (navigator.state, navigator.reason) if navigator else hindrance or ("external", "")
        )
        goal = navigator.goals[0] if navigator and navigator.goals else None
        blocker = navigator.beacon.waiting_for if navigator else None
        left, right = (body["wheel_spin"][:2] * amr.params.gear_ratio * 30 / pi).tolist()
        return AmrStatus(
            state=state,
            reason=reason,
            waiting_for=blocker.name if blocker else "",
            goal=tuple(v for v in (goal.x, goal.y, goal.yaw) if v is not None) if goal else (),
            goals_left=len(navigator.goals) if navigator else 0,
            goals_reached=navigator.goals_reached if navigator else 0,
            speed=speed,
            motor_rpm=(left, right),
            payload_kg=amr.payload_kg,
            accel_limit=limits.accel,
            braking_limit=limits.braking,
            stopping_distance=speed**2 / (2 * limits.braking) if limits.braking else np.inf,
        )

    def _look(self, step: int) -> None:
        """Hands each navigator the samples of this step."""
        sample_steps, state = self._rig.table["sample_step"].tolist(), self.navigation
        bodies, floor_w = self.engine.bodies, (0.0, 0.0, self.engine.scene.ground.height)
        state.board.circles[:, :2] = self._poses()[:, :2]
        for row, navigator in state.navigators.items():
            for sensor_row, updater in state.updaters[row].items():
                if sample_steps[sensor_row] == step:
                    sample, driving = self._rays.latest(sensor_row).read(), navigator.driving
                    pos, rot = bodies["base_pos_w"][row] - floor_w, bodies["base_rot_w"][row]
                    driving.extend_map((pos[0], pos[1]))
                    peers = np.delete(state.board.circles, driving.beacon.index, axis=0)
                    navigator.map_has_opened |= updater.look(
                        driving.grid, sample, pos, rot, peers, self._floor(row, pos, rot)
                    )

    def _floor(self, row: int, pos: Floats, rot: Floats) -> Floor:
        """A robot is set up for its site: it is told whether there are ramps, but not where."""
        ground, amr = self.engine.scene.ground, self.agents[row].model
        lowest_ramp = self.engine.world.solid_ground.lowest_ramp - ground.height
        if ground.is_level and lowest_ramp > pos[2] + amr.height:
            return Floor((0.0, 0.0, float(pos[2]) if pos[2] > _ON_PLANE_M else 0.0))
        x, y, z = pos.tolist()
        return Floor((x, y, z), as_vector(rot[:, 2].tolist()), _STEEPEST_RAMP, amr.params.caster_x)

    def _decide(self, step: int, clock: float) -> None:
        """Lets each navigator set its twist."""
        state = self.navigation
        board, time, numbers = state.board, clock - state.clock_lead_s, self._poses()
        board.circles[:, :2] = numbers[:, :2]
        poses = map(Pose._make, numbers.tolist())
        for (row, beacon), pose in zip(state.beacons.items(), poses, strict=True):
            beacon.pose, beacon.last_moved = pose, beacon.last_moved if pose.is_still else time
            if row not in state.navigators or not step:
                board.claim_sweep(beacon)
        self._before_decision = (step, self.mujoco.robots.copy())
        enabled = self._rig.table["enabled"].tolist()
        for row, navigator in state.navigators.items():
            halt = self._hindrance(row)
            if not (halt or any(enabled[sensor_row] for sensor_row in state.updaters[row])):
                halt = ("sensors_off", "no lidar or camera is on")
            limits = (navigator.driving.accel, navigator.driving.turn_accel)
            was_stuck = navigator.is_stuck
            self.mujoco.set_twist(row, *navigator.decide(time, halt), limits)
            if navigator.is_stuck and not was_stuck:
                name = self.agents[row].name
                if time >= self._next_logs.get((name, navigator.state), 0.0):
                    self._next_logs[name, navigator.state] = time + _LOG_PAUSE_S
                    log.warning(
                        "%s stands at %g s (%s): %s", name, clock, navigator.state, navigator.reason
                    )

    def _poses(self) -> Floats:
        poses: Floats = self.engine.bodies.view(np.float64)[self.navigation.pose_columns]
        return poses

    def _relist(self) -> None:
        """Puts the robots on the board in order of arrival."""
        state = self.navigation
        state.beacons = {row: state.beacons[row] for row in self.agents if row in state.beacons}
        state.board.relist(list(state.beacons.values()))
        starts = np.array([*state.beacons], np.int64) * (BODY.itemsize // 8)
        state.pose_columns = np.add.outer(starts, _POSE_COLUMNS)

    def _updaters(self, row: int) -> dict[int, MapUpdater]:
        agent, factory = self.agents[row], self.engine.scene.factory
        tallest_load_m = factory.largest[2] if factory else 0.0
        updaters = map_updaters(agent.sensors, self.agents[row].model.height + tallest_load_m)
        return {self._rig.rows[agent.id, updater.sensor.name]: updater for updater in updaters}

    def _has_lost_cargo(self, row: int) -> bool:
        amr = self.agents[row].model
        if amr.cargo is None:
            return False
        (x, y, z), (length, width, height) = self.engine.bodies["cargo_pos_b"][row], amr.size
        return bool(abs(x) > length / 2 or abs(y) > width / 2 or z < height)

    def _hindrance(self, row: int) -> tuple[str, str] | None:
        if self._has_lost_cargo(row):
            return "cargo_lost", "its cargo has left the deck"
        reason = self.agents[row].model.overload
        return ("overloaded", reason) if reason else None

"""A scene's AMRs: their commands, their autonomy and their status.

This is the only way from the simulation to a pilot, and it passes samples, the robot's own pose
and load, and the other robots' beacons.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import astuple, dataclass, replace
from math import isfinite, pi, tan
from typing import TYPE_CHECKING

import numpy as np

from vdsim_ros.agents.robot.navigation.driving import Driving
from vdsim_ros.agents.robot.navigation.following import Pose
from vdsim_ros.agents.robot.navigation.mapping import MapUpdater, map_updaters
from vdsim_ros.agents.robot.navigation.navigator import MAP_REACH_M, Navigator, highest_obstacle
from vdsim_ros.agents.robot.navigation.traffic import SWEEP_S, Beacon, Board, sweep
from vdsim_ros.agents.robot.status import AmrStatus
from vdsim_ros.core.bodies import BODY, Table, columns
from vdsim_ros.core.commands import AnyCommand, Command, SpeedCommand, TwistCommand
from vdsim_ros.scene.agents.amr import Amr, Cargo, Goal
from vdsim_ros.scene.agents.drive import DriveLimits, drive_limits, overload
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.ray_sensors import RaySensors
from vdsim_ros.sensors.rig import SensorRig

if TYPE_CHECKING:
    from vdsim_ros.multibody.system import MujocoSystem

log = logging.getLogger(__name__)

_LOG_PAUSE_S = 60.0
_DECISION_S = 0.05
_FASTEST = 1e3


@dataclass
class NavigationState:
    """All that the robots remember. Both dicts are by row of the body table."""

    board: Board
    navigators: dict[int, Navigator]
    updaters: dict[int, dict[int, MapUpdater]]  # then by row of the sensor table
    # How far the clock has been set ahead of the pilots' own time, which never jumps.
    clock_lead_s: float = 0.0


class Robots:
    """Robots are named by their rows in the body table."""

    def __init__(
        self, scene: Scene, bodies: Table, floor: "MujocoSystem", rig: SensorRig, rays: RaySensors
    ) -> None:
        self.floor = floor
        self._floor_pos = (0.0, 0.0, scene.ground.height)
        self._floor_mu = scene.ground.mu
        self._tallest_load_m = scene.factory.largest[2] if scene.factory else 0.0
        self._bodies, self._rig, self._rays = bodies, rig, rays
        self._agents = {row: scene.agents[row] for row in floor.indices}
        self._amrs = {row: agent.amr for row, agent in self._agents.items() if agent.amr}
        self._limits = {row: drive_limits(amr, scene.ground.mu) for row, amr in self._amrs.items()}
        self._overloads = {row: overload(amr, self._limits[row]) for row, amr in self._amrs.items()}
        self._period = max(1, round(_DECISION_S / scene.timing.dt))
        self._next_logs: dict[tuple[str, str], float] = {}
        self._flat = bodies.view(np.float64)
        self._pose_columns = np.array([_pose_columns(row) for row in self._agents])
        board = Board(
            [
                Beacon(self._agents[row].name, amr.radius, amr.half_size)
                for row, amr in self._amrs.items()
            ]
        )
        self.navigation = NavigationState(board, {}, {})
        for row, agent in self._agents.items():
            if agent.internal:
                self._add_navigator(row, agent, self._period * scene.timing.dt)

    def set_command(self, row: int, command: AnyCommand) -> bool:
        """Returns False, and keeps the last one, if a number is not finite."""
        twist = _as_twist(command, self._amrs[row], self._limits[row])
        if is_finite := all(map(isfinite, astuple(command))):
            linear, angular = (min(max(value, -_FASTEST), _FASTEST) for value in twist)
            self.floor.set_twist(row, linear, angular)
        return is_finite

    def look(self, step: int) -> None:
        """Hands each pilot the samples of this step."""
        sample_steps, board = self._rig.table["sample_step"].tolist(), self.navigation.board
        board.circles[:, :2] = self._flat[self._pose_columns[:, :2]]
        for row, updaters in self.navigation.updaters.items():
            for sensor_row, updater in updaters.items():
                if sample_steps[sensor_row] == step:
                    navigator, sample = (
                        self.navigation.navigators[row],
                        self._rays.latest(sensor_row).read(),
                    )
                    pos = self._bodies["base_pos_w"][row] - self._floor_pos
                    rot = self._bodies["base_rot_w"][row]
                    navigator.driving.grid.follow(MAP_REACH_M, (pos[0], pos[1]))
                    peers = np.delete(board.circles, self.floor.indices[row], axis=0)
                    navigator.map_has_opened |= updater.look(
                        navigator.driving.grid, sample, pos, rot, peers
                    )

    def decide(self, step: int, clock: float) -> None:
        """Lets each pilot set its twist, if it is time to."""
        if step % self._period or not self.navigation.navigators:
            return
        board, navigators = self.navigation.board, self.navigation.navigators
        time, numbers = clock - self.navigation.clock_lead_s, self._flat[self._pose_columns]
        board.circles[:, :2] = numbers[:, :2]
        poses = dict(zip(self._agents, map(Pose._make, numbers.tolist()), strict=True))
        for row, index in self.floor.indices.items():
            beacon, pose = board.beacons[index], poses[row]
            beacon.pose, beacon.last_moved = pose, beacon.last_moved if pose.is_still else time
            if row not in navigators or not step:
                board.claim(index, sweep(pose, SWEEP_S), abs(pose.speed) * SWEEP_S)
        enabled = self._rig.table["enabled"].tolist()
        for row, navigator in navigators.items():
            halt = self._hindrance(row)
            if not (
                halt or any(enabled[sensor_row] for sensor_row in self.navigation.updaters[row])
            ):
                halt = ("sensors_off", "no lidar or camera is on")
            limits = (navigator.driving.accel, navigator.driving.turn_accel)
            was_stuck = navigator.is_stuck
            self.floor.set_twist(row, *navigator.decide(time, poses[row], halt), limits)
            if navigator.is_stuck and not was_stuck:
                name = self._agents[row].name
                if time >= self._next_logs.get((name, navigator.state), 0.0):
                    self._next_logs[name, navigator.state] = time + _LOG_PAUSE_S
                    log.warning(
                        "%s stands at %g s (%s): %s", name, clock, navigator.state, navigator.reason
                    )

    def set_goals(self, row: int, goals: Sequence[Goal]) -> None:
        self.navigation.navigators[row].set_goals(goals)

    def set_load(self, row: int, cargo: Cargo | None) -> None:
        """What a factory has put on its deck."""
        laden = replace(self._amrs[row], cargo=cargo)
        self.navigation.navigators[row].driving.set_load(laden, drive_limits(laden, self._floor_mu))

    def status(self, row: int) -> AmrStatus:
        amr, limits, body = self._amrs[row], self._limits[row], self._bodies[row]
        navigator, speed = self.navigation.navigators.get(row), float(body["base_vel_b"][0])
        cargo = (
            None
            if self._has_lost_cargo(row)
            else navigator.driving.cargo
            if navigator
            else amr.cargo
        )
        if cargo != amr.cargo:
            amr = replace(amr, cargo=cargo)
            limits = drive_limits(amr, float(body["road_mu"]))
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

    def take_over(self, old: "Robots | None", old_rows: Mapping[int, int]) -> None:
        """`old_rows` has, by row, where an agent was in the other's table. That keeps its minds."""
        navigation, indices = self.navigation, self.floor.indices
        kept = {row: old_rows[row] for row in indices if row in old_rows}
        if old:
            before = old.saved()
            navigation.clock_lead_s = before.clock_lead_s
            seats = {indices[row]: old.floor.indices[old_row] for row, old_row in kept.items()}
            navigation.board.take_over(before.board, seats)
            for row in kept.keys() & navigation.navigators.keys():
                navigation.navigators[row] = before.navigators[kept[row]]
                navigation.navigators[row].join(navigation.board, indices[row])
                if self._agents[row].sensors == old._agents[kept[row]].sensors:
                    updaters = before.updaters[kept[row]].values()
                    navigation.updaters[row] = dict(
                        zip(navigation.updaters[row], updaters, strict=True)
                    )
        self.restart(row for row in indices if row not in kept)

    def inherit_work(self, row: int, old: "Robots") -> None:
        """A robot that was rebuilt in its row goes on with its goals, its load and its map."""
        navigator, before = self.navigation.navigators.get(row), old.navigation.navigators.get(row)
        if not (navigator and before):
            return
        if self._agents[row].goals == old._agents[row].goals:
            navigator.set_goals(before.goals)
        navigator.goals_reached, navigator.held_for = before.goals_reached, before.held_for
        if before.driving.cargo != old._amrs[row].cargo:
            self.set_load(row, before.driving.cargo)
        # A map is made for one size of robot.
        if self._amrs[row].radius == old._amrs[row].radius:
            navigator.driving.grid = deepcopy(before.driving.grid)

    def restart(self, rows: Iterable[int]) -> None:
        """Those of these agents that are robots have just been put where they are."""
        for row in filter(self.floor.indices.__contains__, rows):
            index, board = self.floor.indices[row], self.navigation.board
            board.beacons[index].pose = pose = Pose(*self._flat[self._pose_columns[index]].tolist())
            board.claim(index, sweep(pose, SWEEP_S), abs(pose.speed) * SWEEP_S)
            if navigator := self.navigation.navigators.get(row):
                navigator.driving.grid.follow(MAP_REACH_M, (pose.x, pose.y))
                navigator.start_anew()

    def saved(self) -> NavigationState:
        return deepcopy(self.navigation)

    def restore(self, saved: NavigationState) -> None:
        self.navigation = deepcopy(saved)

    def _add_navigator(self, row: int, agent: Agent, lag: float) -> None:
        amr, index, board = self._amrs[row], self.floor.indices[row], self.navigation.board
        driving = Driving(amr, self._limits[row], agent.speed, lag, board, index)
        driving.grid.cover(agent.spawn.x, agent.spawn.y, MAP_REACH_M)
        self.navigation.navigators[row] = navigator = Navigator(
            driving, board, index, repeats=agent.repeat_goals
        )
        navigator.set_goals(agent.goals)
        highest = highest_obstacle(amr.height + self._tallest_load_m, agent.sensors)
        self.navigation.updaters[row] = {
            self._rig.rows[agent.id, updater.sensor.name]: updater
            for updater in map_updaters(agent.sensors, highest)
        }

    def _has_lost_cargo(self, row: int) -> bool:
        amr = self._amrs[row]
        if amr.cargo is None:
            return False
        x, y, z = self._bodies["cargo_pos_b"][row].tolist()
        return bool(
            abs(x) > amr.params.length / 2 or abs(y) > amr.params.width / 2 or z < amr.params.height
        )

    def _hindrance(self, row: int) -> tuple[str, str] | None:
        if self._has_lost_cargo(row):
            return "cargo_lost", "its cargo has left the deck"
        return ("overloaded", self._overloads[row]) if self._overloads[row] else None


def _pose_columns(row: int) -> list[int]:
    at = columns(BODY, row)
    fields = (*at["base_pos_w"][:2], at["yaw"], at["base_vel_b"][0], at["yaw_rate"])
    return [int(column) for column in fields]


def _as_twist(command: AnyCommand, amr: Amr, limits: DriveLimits) -> tuple[float, float]:
    """A VDS1 client has only pedals and a steering angle, so those mean something too."""
    if isinstance(command, TwistCommand):
        return command.linear, command.angular
    if isinstance(command, SpeedCommand):
        steer = min(max(command.steer, -1.5), 1.5)
        return command.speed, command.speed * tan(steer) / amr.params.length
    if isinstance(command, Command):
        throttle, brake = (min(max(pedal, 0.0), 1.0) for pedal in (command.throttle, command.brake))
        share = 0.0 if command.handbrake else 1.0 - brake
        return share * throttle * float(
            np.sign(command.gear)
        ) * limits.top_speed, share * command.steer
    kinds = "a TwistCommand, SpeedCommand or Command"
    raise TypeError(f"expected {kinds} for an AMR, found {type(command).__name__}")

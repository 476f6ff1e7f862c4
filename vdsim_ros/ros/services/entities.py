"""Agents and obstacles as the entities of simulation_interfaces. An agent's pose is base_link's."""

import logging
import time
from contextlib import suppress
from typing import Any

import numpy as np
import regex
from geometry_msgs.msg import Point, Quaternion, Vector3
from simulation_interfaces.msg import Bounds, EntityCategory, EntityState
from simulation_interfaces.srv import SetEntityState
from transforms3d.euler import euler2mat, mat2euler
from transforms3d.quaternions import mat2quat

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import PlacementError, SceneError, suggestion
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.ros.services.refusals import FAILED, NOT_FOUND, UNSUPPORTED, RefusedError
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import Part
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.topics.naming import WORLD_FRAME
from vdsim_ros.topics.odometry import base_accel_b
from vdsim_ros.topics.poses import Pose, read_pose, xyz

log = logging.getLogger(__name__)

_WORLD = Pose(np.zeros(3), np.eye(3))
# An expression may take longer than any run, and the loop stands meanwhile.
_FILTER_S = 0.5

_Fields = dict[str, Any]
_Entity = Agent | Obstacle


class Entities:
    """Each public method takes a request and raises RefusedError."""

    def __init__(self, loop: LiveLoop) -> None:
        self._loop, self._sim = loop, loop.sim

    def by_name(self) -> dict[str, _Entity]:
        """Agents come first, and hide an obstacle of their name."""
        agents: dict[str, _Entity] = {agent.name: agent for agent in self._sim.scene.agents}
        return agents | self._sim.world.obstacles.by_id | agents

    def get_names(self, request: Any) -> _Fields:
        return {"entities": list(self._filtered(request.filters))}

    def get_state(self, request: Any) -> _Fields:
        return {"state": self._state(self._named(request.entity))}

    def get_states(self, request: Any) -> _Fields:
        chosen = self._filtered(request.filters)
        return {"entities": list(chosen), "states": list(map(self._state, chosen.values()))}

    def set_state(self, request: Any) -> None:
        entity, state = self._named(request.entity), request.state
        try:
            frame = self.frame(state.header.frame_id)
            pose = frame.then(read_pose(state.pose))
            linear_w, angular_w = (
                frame.rot @ xyz(v) for v in (state.twist.linear, state.twist.angular)
            )
            if isinstance(entity, Agent):
                vx, vy, _ = (linear_w @ euler2mat(0, 0, pose.planar[2])).tolist()
                self._sim.place_agent(entity.id, pose.planar, (vx, vy, float(angular_w[2])))
                self._loop.note_change(entity.id)
            elif not entity.mass and (linear_w.any() or angular_w.any()):
                raise RefusedError(FAILED, f"{entity.id} is a static object, and takes no twist")
            else:
                motion = {"velocity": linear_w.tolist(), "angular_velocity": angular_w.tolist()}
                self._sim.move_obstacle(entity.id, pose.pos.tolist(), mat2euler(pose.rot), **motion)
        except PlacementError as error:
            raise RefusedError(SetEntityState.Response.INVALID_POSE, error) from None
        except SceneError as error:
            problem = f"{request.entity} cannot start so: {error.problem}"
            raise RefusedError(FAILED, problem) from None

    def delete(self, request: Any) -> None:
        if isinstance(self._named(request.entity), Agent):
            self._sim.remove_agent(request.entity)
        else:
            try:
                self._sim.remove_obstacle(request.entity)
            except PlacementError as error:
                raise RefusedError(FAILED, error.problem) from None
        log.info("%s is deleted", request.entity)

    def frame(self, name: str) -> Pose:
        """The pose of the world's frame, or of an entity's. Raises PlacementError."""
        if name.lstrip("/") in ("", "world", WORLD_FRAME):
            return _WORLD
        with suppress(RefusedError):
            return self._pose(self._named(name))
        raise PlacementError(
            f"frame_id: expected {WORLD_FRAME} or an entity's name, found '{name}'"
        )

    def _named(self, name: str) -> _Entity:
        if self._sim.has_agent(name):
            return self._sim.agent(name)
        if obstacle := self._sim.world.obstacles.by_id.get(name):
            return obstacle
        hint = suggestion(name, list(self.by_name())[:1000])
        raise RefusedError(NOT_FOUND, f"no entity '{name}'{hint}")

    def _pose(self, entity: _Entity) -> Pose:
        if isinstance(entity, Obstacle):
            return Pose(np.array(entity.pos), euler2mat(*entity.rpy))
        body = self._sim.bodies[self._sim.row(entity.id)]
        return Pose(body["base_pos_w"].copy(), body["base_rot_w"].copy())

    def _state(self, entity: _Entity) -> Any:
        state, (pos, rot), stamp_ns = EntityState(), self._pose(entity), self._sim.time_ns
        w, x, y, z = mat2quat(rot).tolist()
        state.pose.position = _as(Point, pos)
        state.pose.orientation = Quaternion(x=x, y=y, z=z, w=w)
        if isinstance(entity, Agent):
            body = self._sim.bodies[self._sim.row(entity.id)]
            stamp_ns = entity.sample_time_ns(stamp_ns)
            state.twist.linear = _as(Vector3, rot @ body["base_vel_b"])
            state.twist.angular = _as(Vector3, rot @ body["ang_vel_b"])
            state.acceleration.linear = _as(Vector3, rot @ base_accel_b(body))
            state.acceleration.angular = _as(Vector3, rot @ body["ang_accel_b"])
        else:
            state.twist.linear = _as(Vector3, np.array(entity.velocity))
            state.twist.angular = _as(Vector3, np.array(entity.angular_velocity))
        state.header.frame_id = WORLD_FRAME
        state.header.stamp.sec, state.header.stamp.nanosec = divmod(stamp_ns, NS_PER_S)
        return state

    def _filtered(self, filters: Any) -> dict[str, _Entity]:
        bounds = filters.bounds
        if filters.tags.tags or bounds.type not in (Bounds.TYPE_EMPTY, Bounds.TYPE_SPHERE):
            raise RefusedError(UNSUPPORTED, "filter by name, category or sphere")
        if bounds.type and len(bounds.points) != 2:
            raise RefusedError(FAILED, "a sphere has two points: its centre, and its radius as x")
        categories = {item.category for item in filters.categories}
        return {
            name: entity
            for name, entity in _matching(filters.filter, self.by_name()).items()
            if (not categories or _category(entity) in categories)
            and (not bounds.type or self._gap(entity, xyz(bounds.points[0])) <= bounds.points[1].x)
        }

    def _gap(self, entity: _Entity, point_w: Floats) -> float:
        """The distance from the entity's surface to a point, or 0 from inside."""
        pos, rot = self._pose(entity)
        point_b = (point_w - pos) @ rot
        if isinstance(entity, Agent):
            return min(_gap(point_b - box.centre, box.size) for box in entity.model.boxes)
        return min(_part_gap((point_b - p.centre) @ euler2mat(*p.rpy), p) for p in entity.parts)


def _part_gap(point: Floats, part: Part) -> float:
    """A mesh counts as the box around it."""
    x, y, z = point
    rounded = {"cylinder": (np.hypot(x, y), 0.0, z), "sphere": (np.linalg.norm(point), 0.0, 0.0)}
    return _gap(rounded.get(part.shape, point), part.size)


def _gap(point: Any, size: Any) -> float:
    return float(np.linalg.norm(np.maximum(np.abs(point) - np.divide(size, 2), 0)))


def _category(entity: _Entity) -> int:
    if isinstance(entity, Obstacle) and entity.mass:
        return int(EntityCategory.CATEGORY_DYNAMIC_OBJECT)
    is_robot = isinstance(entity, Agent)
    return int(EntityCategory.CATEGORY_ROBOT if is_robot else EntityCategory.CATEGORY_STATIC_OBJECT)


def _matching(expression: str, entities: dict[str, _Entity]) -> dict[str, _Entity]:
    deadline = time.monotonic() + _FILTER_S
    try:
        pattern = regex.compile(expression)
        return {
            name: entity
            for name, entity in entities.items()
            if pattern.search(name, timeout=max(deadline - time.monotonic(), 1e-3))
        }
    except TimeoutError:
        raise RefusedError(FAILED, f"filter: takes over {_FILTER_S:g} s; simplify it") from None
    except (regex.error, OverflowError, RecursionError) as error:
        raise RefusedError(FAILED, f"filter: is no regular expression: {error}") from None


def _as(kind: Any, vector: Floats) -> Any:
    x, y, z = vector.tolist()
    return kind(x=x, y=y, z=z)

"""A factory's boxes stay on the deck of a robot that is put elsewhere or rebuilt."""

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.fleet import Fleet


def load_of(fleet: Fleet, row: int, agent: Agent) -> dict[int, Floats]:
    """By box, its pose in the frame of the robot's deck."""
    if not (agent.amr and fleet.floor and (boxes := fleet.floor.boxes)):
        return {}
    is_on_deck = boxes.table["surface"] == boxes.surface_names.index(agent.name)
    into_deck = np.linalg.inv(_deck(fleet, row, agent))
    lying = np.flatnonzero(is_on_deck & (boxes.table["is_held"] == 0)).tolist()
    return {box: into_deck @ boxes.pose(box) for box in lying}


def put_load(fleet: Fleet, row: int, agent: Agent, load: dict[int, Floats]) -> None:
    """On its deck where that is now, and as fast."""
    if load and fleet.floor and (boxes := fleet.floor.boxes):
        body = fleet.bodies[row]
        vx, vy, vz = (body["base_rot_w"] @ body["base_vel_b"]).tolist()
        for box, pose in load.items():
            boxes.bring(box, boxes.product(box), _deck(fleet, row, agent) @ pose, (vx, vy, vz))
        fleet.floor.read_boxes()


def _deck(fleet: Fleet, row: int, agent: Agent) -> Floats:
    assert agent.amr
    pose, body = np.eye(4), fleet.bodies[row]
    pose[:3, :3] = body["base_rot_w"]
    pose[:3, 3] = body["base_pos_w"] + body["base_rot_w"][:, 2] * agent.amr.params.height
    return pose

"""Small factories."""

import yaml
from builders import ROOT

from validation.layouts import hall, robot
from vdsim_ros import Simulation

BOX = {"id": "part", "color": "red", "mass": 3}


def shipped(**changes):
    keys = yaml.safe_load((ROOT / "config/scenes/factory.yaml").read_text())
    keys["factory"] |= changes
    return keys


def belt(camera=None, orders=None, **more):
    """One box passes a camera, and leaves at the belt's end."""
    factory = {
        "products": [BOX],
        "conveyors": [{"id": "belt", "from": [0, 0], "to": [2, 0]}],
        "cameras": [{"id": "cam", "conveyor": "belt", "at": 0.6} | (camera or {})],
        "orders": [{"from": "belt", "to": "belt"} | keys for keys in orders or [{}]],
    }
    return {"sim": {"rate": 100}, "factory": factory | more}


def cell(model="arm.kr6_r900", count=1, **more):
    """An arm takes boxes from a belt to a table."""
    parts = {
        "cameras": [],
        "arms": [{"id": "arm", "model": model, "pos": [2.2, -0.55, 0.5], "yaw": 0.8}],
        "buffers": [{"id": "table", "pos": [2.85, -0.55], "yaw": 1.5708, "slots": [2, 1]}],
        "stations": [{"arm": "arm", "from": "belt", "to": "table", "lift": 0.05}],
    }
    keys = belt(orders=[{"to": "table", "count": count}])
    return keys | {"factory": keys["factory"] | parts | more}


def lone_arm(model="arm.ur10e", top=None, **keys):
    arm = {"id": "arm", "model": model, "pos": [0, 0, 0.5]} | keys
    return {"sim": {"rate": 100}, "factory": {"arms": [arm]}} | (top or {})


def running(keys, seconds=0, **options):
    sim = Simulation.load(keys, strict=True, **options)
    sim.step(round(seconds / sim.dt))
    return sim


def step_until(sim, condition, seconds=120):
    end = sim.time + seconds
    while not condition():
        assert sim.time < end, sim.factory.activities
        sim.step()


def events(sim, kind):
    return [event for event in sim.factory.events if event.kind == kind]


def ferry(*spawns, count=1, **more):
    """Robots take boxes from the belt `in` at the dock `load` to a table at the dock `unload`."""
    factory = {
        "in_line": 4,
        "products": [BOX],
        "orders": [{"from": "in", "to": "table", "count": count}],
        "conveyors": [{"id": "in", "from": [-1.8, 1], "to": [-0.6, 1]}],
        "buffers": [{"id": "table", "pos": [4.9, 1], "dwell": 1}],
        "arms": [
            {"id": "loader", "model": "arm.ur10e", "pos": [0, 1, 0.6], "yaw": -2.356},
            {"id": "unloader", "model": "arm.ur10e", "pos": [4, 1, 0.6], "yaw": -0.785},
        ],
        "docks": [{"id": "load", "pos": [0, 0]}, {"id": "unload", "pos": [4, 0]}],
        "stations": [
            {"arm": "loader", "from": "in", "to": "load"},
            {"arm": "unloader", "from": "unload", "to": "table"},
        ],
    }
    agents = [robot(k, spawn) | {"name": f"amr{k}"} for k, spawn in enumerate(spawns)]
    return {"sim": {"rate": 100}, "agents": agents, "factory": factory | more}


def pallet(x, y):
    """A Euro pallet, which is lower than a standard robot's lidar."""
    return {"id": "pallet", "shape": "box", "size": [1.2, 0.8, 0.144], "pos": [x, y, 0.072]}


def pen(x, y):
    """Walls around a place."""
    return [
        wall | {"pos": [wall["pos"][0] + x - 1, wall["pos"][1] + y - 1, 1]} for wall in hall(2, 2)
    ]


def delivered(sim):
    return [event.order for event in events(sim, "delivered")]

"""Small factories."""

import yaml
from builders import ROOT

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
        "cameras": [{"id": "eye", "conveyor": "belt", "at": 0.6} | (camera or {})],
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

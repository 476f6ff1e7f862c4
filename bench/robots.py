"""AMRs that drive themselves."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import mujoco

from validation.layouts import AWS_WAREHOUSE, random_layout, run_to_goals, warehouse_tour_scene
from vdsim_ros import Simulation

_MOST_S = 400.0


def paces(count: int, seconds: float) -> tuple[float, float]:
    """Times real time: of the whole simulation, and of MuJoCo alone on states from that run."""
    sim = Simulation.load(random_layout(1, count, goals=8))
    sim.step(100)
    physics, ours, bare = sim.system("mujoco").physics, 0.0, 0.0
    twin = mujoco.MjData(physics.model)
    for _ in range(round(seconds)):
        mujoco.mj_copyData(twin, physics.model, physics.data)
        start = time.perf_counter()
        mujoco.mj_step(physics.model, twin, 100)
        middle = time.perf_counter()
        sim.step(100)
        ours, bare = ours + time.perf_counter() - middle, bare + 5 * (middle - start)
    return seconds / ours, seconds / bare


def warehouse_tour() -> tuple[float, int, int] | None:
    """Times real time, goals reached and contacts in the AWS warehouse, if the samples have it."""
    if not (world := Path(os.environ.get("VDSIM_SAMPLES", ""), AWS_WAREHOUSE)).is_file():
        return None
    sim = Simulation.load(warehouse_tour_scene(world))
    sim.step(100)
    began = time.perf_counter()
    run_to_goals(sim, _MOST_S)
    pace = (sim.time - 1) / (time.perf_counter() - began)
    return pace, sim.status(0).goals_reached, len(sim.contacts)


def loose_paces() -> tuple[float, float, float]:
    """Times real time of a robot among 200 boxes: fixed, loose as they settle, and loose asleep."""
    robot = {"id": 0, "spawn": {"x": -2}, "vehicle": {"blueprint": "amr.standard"}}
    boxes = [{"shape": "box", "size": [0.4] * 3, "pos": [k % 20, k // 20, 0.2]} for k in range(200)]
    found = []
    for keys in ({}, {"mass": 5}):
        sim = Simulation.load(
            {"rate": 100, "agents": [robot], "obstacles": [box | keys for box in boxes]}
        )
        for steps in (20, 2000):
            start = time.perf_counter()
            sim.step(steps)
            found.append(steps * sim.dt / (time.perf_counter() - start))
    return found[1], found[2], found[3]


def _layout(seed: int) -> tuple[int, int, int, int]:
    sim = Simulation.load(random_layout(seed))
    run_to_goals(sim, _MOST_S)
    reached = sum(sim.status(name).goals_reached for name in sim.agents)
    goals = sum(len(agent.goals) for agent in sim.scene.agents)
    return reached, goals, len(sim.contacts), sim.system("mujoco").mujoco_steps


def layout_counts(seeds: int) -> list[int]:
    """Goals reached, goals given, contacts, and MuJoCo's steps, over all layouts."""
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        return [sum(column) for column in zip(*pool.map(_layout, range(seeds)), strict=True)]


def factory_run(seed: int) -> tuple[float, dict[str, Any], str]:
    """Its pace against the wall clock, its counters and its hash."""
    sim = Simulation.load("factory", seed=seed)
    began = time.perf_counter()
    sim.step(sim.scene.timing.steps_to_reach(sim.scene.timing.t_end))
    return sim.time / (time.perf_counter() - began), sim.factory.counts(), sim.state_hash()

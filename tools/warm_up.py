"""Fills numba's cache, so that no shipped scene waits for it. A compilation uses only one core."""

from concurrent.futures import ProcessPoolExecutor

from vdsim_ros import Simulation

# Between them these have every level, an engine map, actuators, maneuvers, rays, robots and arms.
_SHARES = (("five_levels", "skidpad", "figure8"), ("warehouse", "factory"))
_STEPS = 500


def compile_for(scenes: tuple[str, ...]) -> None:
    """By running each for a moment."""
    for name in scenes:
        sim = Simulation.load(name)
        sim.ray_sensors.compile()
        sim.step(_STEPS)


if __name__ == "__main__":
    with ProcessPoolExecutor(len(_SHARES)) as pool:
        list(pool.map(compile_for, _SHARES))

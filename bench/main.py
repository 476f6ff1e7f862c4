"""`make bench`: speed against a peer in the same run, and the live system under load."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import sensing  # It chooses MuJoCo's OpenGL, so it comes before anything that loads MuJoCo.
from library import (
    closed_loop_rate,
    fleet_rate,
    fleet_scene,
    fleet_trial,
    reporting_fleet_rate,
    stepping_rate,
)
from peers import INTEGRATORS, MODELS, OUR_SETTING, Peer, best_setting, commonroad_trial

from vdsim_ros import Simulation
from vdsim_ros.cli.tables import print_table
from vdsim_ros.ros.packages import missing_ros

if TYPE_CHECKING:
    from live import Load

ROUNDS = 5
# Clear of the default domain and of the tests' domains.
DOMAIN = "29"
# The peers against which each of our cases is put.
LIBRARY_PEERS = {
    "100 L2 cars": ("STD", "MuJoCo car", "MuJoCo car at its best"),
    "100 L2 cars at its best": ("STD at its best", "MuJoCo car at its best"),
    "100 solid L2 cars": ("100 L2 cars that only report",),
    "100 L2 cars that overlap": ("STD",),
    "1 car, commanded and read": ("STD",),
    "100 L3 cars": ("multibody",),
    "100 L5 cars": ("multibody",),
}


def start_row(name: str, times: tuple[float, ...]) -> list[str]:
    """The median and the range of these times."""
    return [name, f"median {median(times):.2f} s, {min(times):.2f} to {max(times):.2f} s"]


def pace_row(name: str, load: "Load") -> list[str]:
    """The pace of a live run, and the sim node's load."""
    pace = f"{load.real_time_factor:.3f} x real time, {load.delivered:.1%} delivered, "
    pace += f"sim at {load.sim_cpu:.0%} of a core"
    return [name, pace]


def library_rows() -> list[list[str]]:
    """Each round times the peers and ours in turn, so that a drifting clock speed cancels."""
    import mujoco_car

    peers: dict[str, tuple[Peer, Sequence[str]]] = {
        **{name: (partial(commonroad_trial, name), INTEGRATORS) for name in MODELS},
        "MuJoCo car": (mujoco_car.car_trial, mujoco_car.INTEGRATORS),
        "100 L2 cars": (fleet_trial, INTEGRATORS),
    }
    timers: dict[str, Callable[[], float]] = {}
    settings = {}
    for name, (peer, integrators) in peers.items():
        for label, setting in (
            (name, OUR_SETTING),
            (f"{name} at its best", best_setting(peer, integrators)),
        ):
            timers[label] = partial(lambda p, s: p(*s, 5).rate, peer, setting)
            settings[label] = f" ({setting[0]}, {setting[1] * 1e3:g} ms)"
    timers |= {
        "100 solid L2 cars": lambda: fleet_rate(100, 10),
        "100 L2 cars that only report": lambda: reporting_fleet_rate(100, 10),
        "100 L2 cars that overlap": lambda: fleet_rate(100, 10, crowded=True),
        "1 car, commanded and read": lambda: closed_loop_rate(100),
        "100 L3 cars": lambda: fleet_rate(100, 5, "L3"),
        "100 L5 cars": lambda: fleet_rate(100, 5, "L5"),
    }
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    rows = []
    for name in timers:
        rate = f"{median(r[name] for r in rounds):,.1f} vehicle-s per CPU-s"
        rows.append([name + settings.get(name, ""), rate])
        for peer_name in LIBRARY_PEERS.get(name, ()):
            ratio = median(r[name] / r[peer_name] for r in rounds)
            rows.append([f"  against {peer_name}", f"{ratio:.1f} x"])
    return rows


def scale_rows() -> list[list[str]]:
    """Each round gives every fleet as many vehicle-seconds."""
    fleets = {count: Simulation.load(fleet_scene(count)) for count in (100, 1000, 10_000)}
    rounds = [
        {count: stepping_rate(sim, 1000 / count) for count, sim in fleets.items()}
        for _ in range(ROUNDS)
    ]
    costs = {count: median(r[100] / r[count] for r in rounds) for count in list(fleets)[1:]}
    return [
        [f"{count:,} cars", f"{cost:.2f} x the cost per car of 100"]
        for count, cost in costs.items()
    ]


def spawn_rows() -> list[list[str]]:
    """Each round times a small fleet and a large one in turn."""
    import spawns

    few, many = spawns.fleet(50), spawns.fleet(1000)
    rounds = [[spawns.spawn_and_delete_s(sim) for sim in (few, many)] for _ in range(2 * ROUNDS)]
    rows = []
    for k, change in enumerate(("Spawn", "Delete")):
        cost_ms = median(r[0][k] for r in rounds) * 1e3
        ratio = median(r[1][k] / r[0][k] for r in rounds)
        measured = f"{cost_ms:.2f} ms among 50 cars; among 1,000, {ratio:.2f} x that"
        rows.append([f"{change} of a car", measured])
    for level in ("L3", "L5"):
        keys = {"level": level, "vehicle": {"sensors": [{"type": "lidar"}]}}
        cost_ms = median(spawns.spawn_and_delete_s(few, **keys)[0] for _ in range(2 * ROUNDS)) * 1e3
        rows.append([f"Spawn of an {level} car with a lidar", f"{cost_ms:.2f} ms among 50 cars"])
    changes = ("Spawn and step, recorded", "Delete and step, recorded", "A bridge follows a spawn")
    for change, *costs in zip(changes, *map(spawns.published_s, (few, many)), strict=True):
        few_ms, many_ms = (cost * 1e3 for cost in costs)
        rows.append([change, f"{few_ms:.2f} ms among 50 cars; {many_ms:.2f} ms among 1,000"])
    return rows


def sensor_rows() -> list[list[str]]:
    """Each round times MuJoCo and ours in turn."""
    few = sensing.random_shapes(200, sensing.SIDE_M)
    many = {
        "in the same area": sensing.random_shapes(2000, sensing.SIDE_M),
        "as far apart": sensing.random_shapes(2000, sensing.SIDE_M * 10**0.5),
    }
    rows = []
    for name, grid in sensing.LIDARS.items():
        timers = [sensing.multi_ray_timer(few, *grid)]
        timers += [sensing.our_timer(s, sensing.lidar(*grid)) for s in (few, *many.values())]
        rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
        peer, ours = (grid[0] * grid[1] / median(r[k] for r in rounds) / 1e6 for k in (0, 1))
        ratio = median(r[0] / r[1] for r in rounds)
        measured = f"{ours:.1f} M rays/s, {ratio:.1f} x mj_multiRay's {peer:.1f}"
        rows.append([f"Lidar {name}, 200 shapes", measured])
        for column, spread in enumerate(many, 2):
            cost = median(r[column] / r[1] for r in rounds)
            rows.append([f"  2,000 {spread}", f"{cost:.2f} x the time"])
    name, ours = "Camera 640 x 480, 200 shapes", sensing.our_timer(few, sensing.CAMERA)
    try:
        peer = sensing.renderer_timer(few)
    except Exception as error:  # noqa: BLE001 - each OpenGL loader fails in its own way
        print(f"MuJoCo's renderer is left out (apt install libegl1 libegl-mesa0): {error}")
        return [*rows, [name, f"{ours() * 1e3:.1f} ms"]]
    rounds = [[peer(), ours()] for _ in range(ROUNDS)]
    ratio = median(r[1] / r[0] for r in rounds)
    peer_ms, our_ms = (median(times) * 1e3 for times in zip(*rounds, strict=True))
    measured = f"{our_ms:.1f} ms, {ratio:.2f} x MuJoCo's {peer_ms:.1f} ms"
    return [*rows, [name, measured]]


def mesh_rows() -> list[list[str]]:
    """Each round times Embree and ours in turn. Then each format loads twice."""
    import meshes

    rows = []
    with TemporaryDirectory() as name:
        files = {k: meshes.million_triangles(Path(name), v) for k, v in meshes.FORMATS.items()}
        ring = {"obstacles": [{"shape": "mesh", "file": str(files["glTF"]), "pos": [0, 0, 0]}]}
        for place, keys in (meshes.hall(Path(name)), ("a ring of a million triangles", ring)):
            timers = meshes.lidar_timers(keys)
            rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
            rays = meshes.CHANNELS * meshes.BEAMS / 1e6
            peer, ours = (rays / median(times) for times in zip(*rounds, strict=True))
            ratio = median(r[0] / r[1] for r in rounds)
            measured = f"{ours:.1f} M rays/s, {ratio:.1f} x Embree's {peer:.1f}"
            rows.append([f"Lidar 32 x 1,024 in {place}", measured])
        for kind, file in files.items():
            (first, megabytes), (again, _) = meshes.load_cost(file), meshes.load_cost(file)
            measured = f"{first:.1f} s, {megabytes:.0f} MB; again {again:.1f} s"
            rows.append([f"A million triangles from {kind}", measured])
    return rows


def robot_rows() -> list[list[str]]:
    """Beside bare `mj_step` on the same model; then the seeded layouts, which are not timed."""
    import robots

    rows = []
    for count in (3, 30):
        ours, bare = map(median, zip(*(robots.paces(count, 20) for _ in range(3)), strict=True))
        measured = f"{ours:.1f} x real time; bare mj_step {bare:.1f} x"
        rows.append([f"{count} autonomous AMRs", measured])
    if tour := robots.warehouse_tour():
        measured = "{:.1f} x real time; {} goals, {} contacts".format(*tour)
        rows.append(["A tour of the AWS warehouse", measured])
    fixed, settling, asleep = map(
        median, zip(*(robots.loose_paces() for _ in range(3)), strict=True)
    )
    measured = f"{asleep:.0f} x real time asleep, {settling:.1f} x awake; fixed {fixed:.0f} x"
    rows.append(["An AMR and 200 loose boxes", measured])
    reached, goals, contacts, steps = robots.layout_counts(20)
    measured = f"{reached} of {goals} goals, {contacts} contacts in {steps:,} steps"
    return [*rows, ["20 random layouts", measured]]


def factory_rows() -> list[list[str]]:
    """The shipped scene, whole, for ten seeds; and the first of them again."""
    import robots

    runs = [robots.factory_run(seed) for seed in (*range(1, 11), 1)]
    paces, counts, hashes = zip(*runs, strict=True)
    delivered = [count["delivered"] for count in counts]
    contacts, checks = (
        sum(c[name] for c in counts[:10]) for name in ("amr_contacts", "contact_checks")
    )
    pace = f"median {median(paces):.1f} x real time, {min(paces):.1f} to {max(paces):.1f}"
    return [
        ["The factory, 462 s", pace],
        ["  delivered", f"{min(delivered)} to {max(delivered)}"],
        ["  AMR contacts", f"{contacts} in {checks:,} steps"],
        ["  one seed twice", "one hash" if hashes[0] == hashes[-1] else "two hashes"],
    ]


def campaign_rows() -> list[list[str]]:
    """The example, and the same with ten times its runs."""
    import campaigns

    campaigns.timed(1)
    peer_s = 213 * 40 / commonroad_trial("STD", *OUR_SETTING, 10).rate
    (once_s, once_mb), (tenfold_s, tenfold_mb) = campaigns.timed(213), campaigns.timed(2130)
    time, memory = tenfold_s / once_s, tenfold_mb / once_mb
    measured = f"{once_s:.1f} s and {once_mb:.0f} MB; CommonRoad STD {peer_s:.0f} CPU-s"
    growth = f"{time:.1f} x the time, {memory:.2f} x the memory"
    return [["213 runs of 40 s", measured], ["  ten times as many", growth]]


@contextmanager
def ros_running() -> Iterator[None]:
    """In a domain of its own, on this host."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = DOMAIN
    import rclpy

    rclpy.init()
    try:
        yield
    finally:
        rclpy.try_shutdown()


@ros_running()
def lockstep_rows() -> list[list[str]]:
    """Each round times the ping-pong and ours in turn."""
    import lockstep

    ways = {
        "Lockstep over `cmd`": lockstep.topic_rate,
        "  over UDP, through the bridge": partial(lockstep.udp_rate, through_bridge=True),
        "  over UDP, in `realtime`": partial(lockstep.udp_rate, through_bridge=False),
    }
    rounds = [[way(3) for way in (lockstep.ping_pong_rate, *ways.values())] for _ in range(3)]
    rows = [["Bare rclpy ping-pong", f"{median(r[0] for r in rounds):,.0f} round trips/s"]]
    for column, name in enumerate(ways, 1):
        rate, ratio = median(r[column] for r in rounds), median(r[column] / r[0] for r in rounds)
        measured = f"{rate:,.0f} round trips/s, {ratio:.2f} x the ping-pong"
        rows.append([name, measured])
    return rows


@ros_running()
def live_rows() -> list[list[str]]:
    """Start, stop and load."""
    from live import crowd_load, fleet_load, paused_cpu, sensor_load, start_and_stop_times

    over_udp, over_dds, stops = zip(*(start_and_stop_times() for _ in range(ROUNDS)), strict=True)
    load, fleet_stop = fleet_load(50, ("state", "odom"), 15)
    idle = paused_cpu(10)
    sensed = sensor_load(15)
    return [
        pace_row("Lidar 32 x 1,024 and camera read", sensed),
        pace_row("50 cars, state and odom read", load),
        ["  sim node's memory", f"{load.sim_megabytes:.0f} MB"],
        pace_row("100 cars, every state read", fleet_load(100, ("state",), 15)[0]),
        pace_row("500 cars, /vdsim/fleet and /tf read", crowd_load(500, 15)),
        ["figure8 paused, all processes", f"{idle:.1%} of a core"],
        start_row("`up` to first state, over UDP", over_udp),
        start_row("  at a waiting ROS subscriber", over_dds),
        ["SIGINT to exit", f"{max(stops):.2f} s; with 50 cars {fleet_stop:.2f} s"],
    ]


@ros_running()
def latency_rows() -> list[list[str]]:
    """From a UDP command to the first STATE that shows it."""
    from latency import steps_to_show

    rows = []
    for name, rate, is_bridged in (
        ("`realtime` at 200 Hz", 200, False),
        ("`realtime` at 1 kHz", 1000, False),
        ("The bridge at 200 Hz", 200, True),
    ):
        steps = sorted(steps_to_show(rate, 1000, through_bridge=is_bridged))
        measured = f"99 % within {steps[989]} steps; median {steps[500]}, worst {steps[-1]}"
        rows.append([f"{name}, command to STATE", measured])
    return rows


@ros_running()
def endurance_rows() -> list[list[str]]:
    """Half an hour, so only on request."""
    from endurance import endure

    found = endure(30 * 60)
    steps, sixths = f"{found.steps:,} steps", found.megabytes
    memory = "; ".join(
        f"{name} {' '.join(f'{mb:.0f}' for mb in own)} MB" for name, own in sixths.items()
    )
    events = ", ".join(f"{count} {what}" for what, count in found.events.items())
    return [
        ["Endurance", f"{steps}; {events}"],
        ["  skipped or out of order", str(found.faults)],
        ["  memory", memory],
    ]


@ros_running()
def view_rows() -> list[list[str]]:
    """Left out without Chromium."""
    from live import view_load

    from tools.browser import NO_CHROMIUM, chromium_path

    if not chromium_path():
        print(f"The view is left out: {NO_CHROMIUM}")
        return []
    return [pace_row("50 cars, with the view open", view_load(50, 15))]


if __name__ == "__main__":
    parts = {
        "library": library_rows,
        "scale": scale_rows,
        "spawns": spawn_rows,
        "sensors": sensor_rows,
        "meshes": mesh_rows,
        "robots": robot_rows,
        "factory": factory_rows,
        "campaigns": campaign_rows,
    }
    of_ros = {
        "live": live_rows,
        "latency": latency_rows,
        "lockstep": lockstep_rows,
        "view": view_rows,
    }
    usual, of_ros["endurance"] = [*parts, *of_ros], endurance_rows
    if unknown := set(sys.argv[1:]) - {*parts, *of_ros}:
        sys.exit(f"no part {', '.join(unknown)}; the parts are {', '.join(parts | of_ros)}")
    if problem := missing_ros():
        print(f"Left out are {', '.join(of_ros)}: {problem}")
    parts |= dict.fromkeys(of_ros, list) if problem else of_ros
    report = [line for name in sys.argv[1:] or usual for line in parts[name]()]
    print_table(["case", "measured"], report)

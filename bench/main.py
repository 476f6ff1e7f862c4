"""`make bench`: speed against a peer in the same run, and the live system under load."""

import os
from statistics import median

from library import closed_loop_rate, fleet_rate
from peers import MODELS, commonroad_rate

from vdsim_ros.cli.tables import print_table
from vdsim_ros.ros.plan import missing_ros

ROUNDS = 5
# Clear of the default domain and of the tests' domains.
DOMAIN = "29"


def row(name: str, measured: str, target: str, *, met: bool) -> list[str]:
    """One line of the report."""
    return [name, measured, target, "met" if met else "MISSED"]


def start_row(name: str, times: tuple[float, ...]) -> list[str]:
    """Judged by the worst round."""
    measured = f"median {median(times):.2f} s, {min(times):.2f} to {max(times):.2f} s"
    return row(name, measured, "3 s", met=max(times) <= 3)


def library_rows() -> list[list[str]]:
    """Each round times the peer and ours in turn, so that a drifting clock speed cancels."""
    ours = [
        ("100 L2 cars", "STD", 50, lambda: fleet_rate(100, 10)),
        ("1 car, commanded and read", "STD", 10, lambda: closed_loop_rate(100)),
        ("100 L3 cars", "multibody", 50, lambda: fleet_rate(100, 5, "L3")),
        ("100 L5 cars", "multibody", 25, lambda: fleet_rate(100, 5, "L5")),
    ]
    rows = []
    for peer in MODELS:
        cases = [case for case in ours if case[1] == peer]
        rounds = [
            (commonroad_rate(peer, 5), *(measure() for *_, measure in cases)) for _ in range(ROUNDS)
        ]
        rate = f"{median(r[0] for r in rounds):.1f} vehicle-s per CPU-s"
        rows.append([f"CommonRoad {peer}", rate, "", ""])
        for column, (name, _, target, _) in enumerate(cases, 1):
            ratio = median(r[column] / r[0] for r in rounds)
            rate = f"{median(r[column] for r in rounds):.0f} vehicle-s per CPU-s"
            rows.append(
                row(name, f"{rate}, {ratio:.1f} x {peer}", f"{target} x", met=ratio >= target)
            )
    return rows


def live_rows() -> list[list[str]]:
    """Needs ROS."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = DOMAIN
    import rclpy
    from live import fleet_load, start_and_stop_times

    rclpy.init()
    over_udp, over_dds, stops = zip(*(start_and_stop_times() for _ in range(ROUNDS)), strict=True)
    load, fleet_stop = fleet_load(50, 15)
    rclpy.shutdown()
    pace = f"{load.real_time_factor:.3f} x real time, {load.delivered:.1%} delivered, "
    pace += f"sim at {load.sim_cpu:.0%} of a core"
    return [
        row("50 cars, state and odom read", pace, "real time", met=load.real_time_factor > 0.995),
        row(
            "  sim node's memory",
            f"{load.sim_megabytes:.0f} MB",
            "400 MB",
            met=load.sim_megabytes < 400,
        ),
        start_row("`up` to first state, over UDP", over_udp),
        start_row("  at a waiting ROS subscriber", over_dds),
        row(
            "SIGINT to exit",
            f"{max(stops):.2f} s; with 50 cars {fleet_stop:.2f} s",
            "2 s",
            met=max(*stops, fleet_stop) <= 2,
        ),
    ]


if __name__ == "__main__":
    report = library_rows()
    if problem := missing_ros():
        print(f"The live figures are left out: {problem}")
    else:
        report += live_rows()
    print_table(["", "measured", "target", ""], report)

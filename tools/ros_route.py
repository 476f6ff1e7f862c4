"""Where ROS 2 comes from on this machine. Shared by setup.py and the set-up script."""

import os
import platform
import sys

SOURCED = "sourced"
NONE = "none"

_MESSAGES = "std geometry nav sensor visualization diagnostic"
_RUN_WHEELS = {
    "jazzy": {"rclpy": "7.1.6", "rmw-fastrtps-cpp": "8.4.3", "rosgraph-msgs": "2.0.3"}
    | {f"{kind}-msgs": "5.3.6" for kind in _MESSAGES.split()},
    "kilted": {"rclpy": "9.1.2", "rmw-fastrtps-cpp": "9.3.3", "rosgraph-msgs": "2.3.0"}
    | {f"{kind}-msgs": "5.5.1" for kind in _MESSAGES.split()},
}
# The wheels do not declare what building against them takes.
_BUILD_WHEELS = {
    "jazzy": {
        "ament-cmake": "2.5.4",
        "ament-cmake-gmock": "2.5.4",
        "ament-cmake-gtest": "2.5.4",
        "ament-cmake-include-directories": "2.5.4",
        "ament-cmake-pytest": "2.5.4",
        "ament-cmake-ros": "0.12.0",
        "ament-package": "0.16.4",
        "fastrtps-cmake-module": "3.6.2",
        "geometry-msgs": "5.3.6",
        "python-cmake-module": "0.11.1",
        "rosidl-core-generators": "0.2.0",
        "rosidl-default-generators": "1.6.0",
    },
    "kilted": {
        "ament-cmake": "2.7.3",
        "ament-cmake-include-directories": "2.7.3",
        "ament-cmake-ros-core": "0.14.5",
        "ament-package": "0.17.2",
        "geometry-msgs": "5.5.1",
        "rosidl-core-generators": "0.3.1",
        "rosidl-default-generators": "1.7.1",
    },
}
WHEEL_DISTROS = tuple(_RUN_WHEELS)
# Our dependencies do not declare these, but import them where they are present, and fail on older
# ones. colcon brings Ubuntu 24.04's coverage 7.4.4, with which numba cannot be imported.
SYSTEM_UPGRADES = ("coverage>=7.6.1",)


def wheels_fit() -> bool:
    """Whether PyPI has ROS wheels for this platform and Python."""
    libc, libc_version = platform.libc_ver()
    return (
        (sys.platform, platform.machine(), libc) == ("linux", "x86_64", "glibc")
        and tuple(map(int, libc_version.split(".")[:2])) >= (2, 28)
        and platform.python_implementation() == "CPython"
        and (3, 10) <= sys.version_info[:2] <= (3, 14)
    )


def choose() -> str:
    """SOURCED, NONE, or the distribution whose wheels to use."""
    asked = os.environ.get("VDSIM_ROS_DISTRO", "").lower()
    if asked not in ("", NONE, *WHEEL_DISTROS):
        sys.exit(f"VDSIM_ROS_DISTRO is '{asked}'; expected {', '.join(WHEEL_DISTROS)} or {NONE}")
    if asked == NONE:
        return NONE
    if os.environ.get("ROS_DISTRO") and os.environ.get("AMENT_PREFIX_PATH"):
        return SOURCED
    return (asked or WHEEL_DISTROS[0]) if wheels_fit() else NONE


def run_requirements(route: str) -> list[str]:
    """The wheels that the nodes need or, with ROS sourced, what the system may have too old."""
    return list(SYSTEM_UPGRADES) if route == SOURCED else _pins(route, _RUN_WHEELS)


def build_requirements(route: str) -> list[str]:
    """What generating the messages needs."""
    if route == NONE:
        return []
    tools = ["catkin-pkg", "cmake>=3.21,<4", "numpy"]
    if route == SOURCED:
        return [*tools, "empy<4", "lark", "pyyaml"]
    return [*tools, *_pins(route, _BUILD_WHEELS)]


def _pins(route: str, table: dict[str, dict[str, str]]) -> list[str]:
    return [f"ros-{route}-{name}=={version}" for name, version in table.get(route, {}).items()]


if __name__ == "__main__":
    print(*run_requirements(sys.argv[1]), *build_requirements(sys.argv[1]), sep="\n")

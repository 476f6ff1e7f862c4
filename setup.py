"""The pip route. It runs the CMake build that colcon uses and packs the result as wheel data."""

import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Command, Distribution, setup

ROOT = Path(__file__).resolve().parent
ros_route = runpy.run_path(str(ROOT / "tools/ros_route.py"))
ROUTE = ros_route["choose"]()
WITH_ROS = ros_route["NONE"] != ROUTE
ON_WHEELS = ROUTE in ros_route["WHEEL_DISTROS"]


def version():
    """The version in package.xml, tagged so that wheels of different routes differ in name."""
    number = re.search(r"<version>(.+)</version>", (ROOT / "package.xml").read_text())[1]
    return f"{number}+{ROUTE}" if WITH_ROS else number


def cmake_environment():
    environment = dict(os.environ)
    if ON_WHEELS:
        # Under build isolation the wheels are not in sys.prefix.
        prefix = Path(importlib.util.find_spec("ament_package").origin).parents[4]
        environment["AMENT_PREFIX_PATH"] = environment["CMAKE_PREFIX_PATH"] = str(prefix)
    return environment


def build_with_cmake(build, staged):
    cmake = Path(importlib.import_module("cmake").CMAKE_BIN_DIR, "cmake")
    configure = [
        *("-S", ROOT, "-B", build, "-Wno-dev"),
        f"-DCMAKE_INSTALL_PREFIX={staged}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        *("-DBUILD_TESTING=OFF", "-DVDSIM_UNDER_PIP=ON"),
    ]
    compile_all = ["--build", build, "--parallel", str(os.cpu_count() or 1)]
    for arguments in (configure, compile_all, ["--install", build, "--strip"]):
        subprocess.run([cmake, *arguments], check=True, env=cmake_environment())
    for site_packages in staged.glob("lib/python*/site-packages"):
        # The generator's empty file would replace ours.
        (site_packages / "vdsim_ros/__init__.py").unlink()
        for folder in [*site_packages.glob("*.egg-info"), *site_packages.rglob("__pycache__")]:
            shutil.rmtree(folder)


class InstallData(Command):
    """Fills the prefix: share/vdsim_ros always, and the generated messages where there is ROS."""

    user_options = [("install-dir=", "d", "the prefix to fill")]

    def initialize_options(self):
        self.install_dir = self.root = self.force = None

    def finalize_options(self):
        self.set_undefined_options("install", ("install_data", "install_dir"))

    def get_inputs(self):
        return []

    def get_outputs(self):
        return []

    def run(self):
        with tempfile.TemporaryDirectory() as scratch:
            staged = Path(scratch, "staged")
            if WITH_ROS:
                build_with_cmake(Path(scratch, "build"), staged)
            else:
                caches = shutil.ignore_patterns("__pycache__")
                for name in ("config", "examples", "msg", "resource"):
                    shutil.copytree(ROOT / name, staged / "share/vdsim_ros" / name, ignore=caches)
            shutil.copytree(staged, self.install_dir, dirs_exist_ok=True)


class DistributionWithData(Distribution):
    def has_ext_modules(self):
        return WITH_ROS

    def has_data_files(self):
        return True

    # An editable install asks under this name.
    has_data = has_data_files


setup(
    version=version(),
    install_requires=[
        *(ROOT / "requirements/library.in").read_text().split(),
        *ros_route["run_requirements"](ROUTE),
    ],
    extras_require={
        extra: (ROOT / f"requirements/{extra}.in").read_text().split()
        for extra in ("factory", "dxf", "plot", "cluster", "view")
    },
    setup_requires=ros_route["build_requirements"](ROUTE),
    distclass=DistributionWithData,
    cmdclass={"install_data": InstallData},
)

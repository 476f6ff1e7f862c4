"""What the browser view needs before it can start."""

import errno
import os
import socket
from importlib.util import find_spec

from vdsim_ros.core.errors import RunError, SceneError, missing_extra
from vdsim_ros.ros.options import Options, whole_path
from vdsim_ros.ros.packages import missing_ros

_DEFAULT_PORTS = range(8080, 8180)


def check_view(options: Options) -> None:
    """Raises SceneError or RunError."""
    if problem := missing_ros():
        raise RunError(problem)
    if not find_spec("viser"):
        raise RunError(missing_extra("the view", "viser", "view"))
    folder = whole_path(options.view_dir)
    if not next(path for path in (folder, *folder.parents) if os.path.lexists(path)).is_dir():
        raise SceneError(f"{folder} cannot be a folder", key="view_dir")
    free_port(options)


def free_port(options: Options) -> int:
    """The one that was named, or else the first default. Raises RunError."""
    for port in [options.view_port] if options.view_port else _DEFAULT_PORTS:
        with socket.socket() as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                trial.bind((options.view_ip, port))
            except OSError as error:
                key = "view_ip" if error.errno == errno.EADDRNOTAVAIL else "view_port"
                problem = f"{key}: cannot listen on {options.view_ip}:{port}: {error.strerror}"
            else:
                return port
    raise RunError(problem)

"""The `view` node."""

import logging
import os
from importlib import import_module
from ipaddress import IPv4Address

from vdsim_ros.core.errors import RunError
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.ros.launcher.viewing import check_view, free_port
from vdsim_ros.ros.nodes.node import declare_options, running_node
from vdsim_ros.ros.options import VIEW_PARAMETERS, whole_path
from vdsim_ros.ros.startup import report_joined

log = logging.getLogger(__name__)

_NICENESS = 5


def run(name: str, arguments: list[str], stop: StopRequest) -> None:
    """Serves the page until a stop."""
    with running_node(name, arguments) as node:
        report_joined()
        options = declare_options(node, VIEW_PARAMETERS)
        check_view(options)
        # From here on the simulation comes first, and the launcher does not wait for these imports.
        os.nice(_NICENESS)
        stop.unless_stopped(lambda: import_module("vdsim_ros.view.loop"))
        from vdsim_ros.view.loop import View
        from vdsim_ros.view.ros_client import RosClient
        from vdsim_ros.view.server import start_server

        server = start_server(options.view_ip, free_port(options))
        if options.view_port not in (None, server.get_port()):
            raise RunError(f"view_port: {options.view_port} is in use")
        view = View(server, RosClient(node, stop), whole_path(options.view_dir))
        address = IPv4Address(options.view_ip)
        host = "127.0.0.1" if address.is_unspecified else address
        log.info("Open the view at http://%s:%d", host, server.get_port())
        if not address.is_loopback:
            log.warning("It listens on %s. Whoever can reach that can drive and save", address)
        try:
            while not stop:
                view.frame()
        finally:
            view.close()

"""viser's server, closed to other sites' pages and to the internet."""

import io
import logging
import re
from contextlib import redirect_stdout
from functools import partial
from http import HTTPStatus
from ipaddress import ip_address
from typing import Any, NoReturn

import viser
import websockets.asyncio.server

from vdsim_ros.core.errors import RunError
from vdsim_ros.view.script import SCRIPT

_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:]+)\]|(?P<name>[a-z0-9.-]+))(?::\d{1,5})?", re.ASCII)
# A page that has vanished without closing must not keep driving.
_PING_S, _PONG_S = 1.0, 3.0
_POLICY = (
    "default-src 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "connect-src ws://{host} http://{host} data: blob:; frame-ancestors 'none'; form-action 'none'"
)


class _ServerWithoutTunnel(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> NoReturn:  # noqa: ARG002
        raise RuntimeError("this view opens no tunnel")


def start_server(ip: str, port: int) -> viser.ViserServer:
    """Serves on this port, or on the next free one."""
    logging.getLogger("websockets").setLevel(logging.CRITICAL)
    # viser has no option for a check of requests, so its one call of `serve` is wrapped.
    serve, guarded = websockets.asyncio.server.serve, []

    def serve_guarded(*arguments: Any, process_request: Any, **options: Any) -> Any:
        guarded.append(True)
        pings = {"ping_interval": _PING_S, "ping_timeout": _PONG_S, "close_timeout": _PING_S}
        options |= {"process_request": partial(_checked, process_request), **pings}
        return serve(*arguments, **options)

    websockets.asyncio.server.serve = serve_guarded  # type: ignore[misc, assignment]
    try:
        with redirect_stdout(io.StringIO()):
            server = _ServerWithoutTunnel(ip, port, verbose=False)
    finally:
        websockets.asyncio.server.serve = serve  # type: ignore[misc]
    if not guarded:
        raise RunError(f"viser {viser.__version__} cannot be closed to other sites; install 1.1")
    return server


def _refusal(hosts: list[str], origins: list[str]) -> str | None:
    """Why a request with these headers is not served."""
    host = _HOST.fullmatch(hosts[0].lower()) if len(hosts) == 1 else None
    # Any site can point a name of its own at this machine.
    if not host or not (host["name"] == "localhost" or _is_address(host["name"] or host["v6"])):
        return "Open this view as localhost or by an IP address, not by a name."
    if origins not in ([], [f"http://{host[0]}"]):
        return "Only this view's own page may use it."
    return None


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


def _checked(serve_file: Any, connection: Any, request: Any) -> Any:
    hosts = request.headers.get_all("Host")
    if reason := _refusal(hosts, request.headers.get_all("Origin")):
        return connection.respond(HTTPStatus.FORBIDDEN, f"{reason}\n")
    # The script cannot be added to a compressed page, and viser has packed its own code already.
    request.headers.pop("Accept-Encoding", None)
    if response := serve_file(connection, request):
        if response.headers.get("Content-Type", "").startswith("text/html"):
            response.body = response.body.replace(b"<title>", f"{SCRIPT}<title>".encode(), 1)
            del response.headers["Content-Length"]
            response.headers["Content-Length"] = str(len(response.body))
        response.headers["Content-Security-Policy"] = _POLICY.format(host=hosts[0])
    return response

"""Who may use the view, and how it comes and goes."""

import http.client
import socket
from pathlib import Path

import psutil
import pytest
from builders import cli, one_car, write
from sockets import PATIENCE_S, free_port

pytest.importorskip("rclpy", reason="this installation has no ROS")

from vdsim_ros.msg import VehicleState

from vdsim_ros.core.errors import SceneError
from vdsim_ros.view.saving import target_file, write_scene

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def answer(port, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
    connection.request("GET", "/", headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_only_its_own_page_on_loopback_is_served_and_the_run_outlives_it(up, probe):
    port = free_port()
    program = up(one_car(), udp=False, view=True, view_port=port).wait_for("Open the view")
    view = program.children()["view"]
    listening = [c.laddr for c in view.net_connections("tcp") if c.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", port)]
    assert "frame-ancestors 'none'" in answer(port).getheader("Content-Security-Policy")
    own = f"127.0.0.1:{port}"
    for host, origin, status in [
        (own, f"http://{own}", 101),
        # Through an SSH tunnel, on another port.
        ("localhost:9", "http://localhost:9", 101),
        (own, "http://127.0.0.1:9", 403),
        (own, "http://example.test", 403),
        (own, "null", 403),
        (f"example.test:{port}", f"http://example.test:{port}", 403),
        (f"localhost.example.test:{port}", f"http://localhost.example.test:{port}", 403),
    ]:
        assert answer(port, Host=host, Origin=origin, **UPGRADE).status == status, (host, origin)

    view.kill()
    states = probe.listen(VehicleState, "/agent0/state")
    probe.until(lambda: len(states) > 100 and states[-1].header.stamp != states[-100].header.stamp)
    program.end()
    assert program.status() == 0


@pytest.mark.usefixtures("domain")
def test_a_named_port_that_is_busy_and_a_file_as_folder_are_refused():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert (
            f"view_port: cannot listen on 127.0.0.1:{port}"
            in cli("up", "view:=true", f"view_port:={port}", status=1).stderr
        )
    assert "view_dir" in cli("view", "--dir", write(Path("file"), "") / "below", status=2).stderr


@pytest.mark.parametrize(
    "name", ["", "..", "../a", "/a", "a/b", "a\\b", ".hidden", "a\0", "con", "-a"]
)
def test_a_name_that_is_no_plain_file_is_refused(name):
    with pytest.raises(SceneError, match="plain file name"):
        target_file(Path("scenes"), name)


def test_saving_follows_no_link_and_replaces_nothing_unasked():
    outside = write(Path("outside.yaml").absolute(), "theirs")
    file = target_file(Path("scenes"), "장면.yaml")
    file.parent.mkdir()
    for link in (file, file.with_name(f"{file.name}.partial")):
        link.symlink_to(outside)
    with pytest.raises(SceneError, match="meanwhile"):
        write_scene(file, "ours", replace=False)
    write_scene(file, "ours", replace=True)
    assert (outside.read_text(), file.read_text()) == ("theirs", "ours")

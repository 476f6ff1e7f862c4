"""The view's frames, over simulations that come and go."""

import logging
import threading
import time
import traceback
from contextlib import suppress
from math import inf
from pathlib import Path

from viser import ClientHandle, ViserServer

from vdsim_ros.core.stopping import StoppedError
from vdsim_ros.ros.startup import domain_id
from vdsim_ros.view.live_scene import LiveScene
from vdsim_ros.view.page import Page
from vdsim_ros.view.panels.html import note
from vdsim_ros.view.ros_client import RosClient
from vdsim_ros.view.screen import Screen
from vdsim_ros.view.sim_client import SimClient

log = logging.getLogger(__name__)

_FRAME_S, _UNWATCHED_S = 1 / 30, 0.2
_LAG_S, _PING_S, _PING_TIMEOUT_S = 0.1, 0.1, 5.0
_BRAND = (28, 110, 205)
_BUSY = "Waiting for the simulator. The first agent or obstacle of a kind has to compile."


class View:
    """The main loop. It draws only while a page is open and keeps up."""

    def __init__(self, server: ViserServer, ros: RosClient, folder: Path) -> None:
        self._page, self._ros, self._folder = Page(server), ros, folder
        self._live, self._sim = LiveScene(ros), SimClient(ros)
        self._screen: Screen | None = None
        self._notice = server.gui.add_html("")
        self._faults: set[str] = set()
        self._next_frame = 0.0
        # By client, when the ping went out that it has yet to answer.
        self._pinged_at: dict[int, float] = {}
        server.gui.configure_theme(
            control_layout="fixed",
            control_width="large",
            show_logo=False,
            show_share_button=False,
            brand_color=_BRAND,
        )
        server.gui.set_panel_label("vdsim_ros")
        server.on_client_connect(self._page.queued(self._connected))
        ros.meanwhile = self._draw_while_waiting

    def frame(self) -> None:
        """A fault of the view's own is only logged, so that unsaved edits survive it."""
        try:
            self._frame()
        except StoppedError:
            raise
        except Exception:  # noqa: BLE001
            if (fault := traceback.format_exc()) not in self._faults:
                self._faults.add(fault)
                log.error("%s", fault)
                self._page.notify("The view has a fault", "Its log has the details", is_error=True)

    def _frame(self) -> None:
        page, live = self._page, self._live
        page.run_actions(self._next_frame)
        self._next_frame = time.monotonic() + (_FRAME_S if page.clients else _UNWATCHED_S)
        self._ros.spin()
        self._sim.send_steps()
        if live.update():
            if self._screen and self._screen.simulation_id == live.simulation_id:
                self._screen.follow_scene()
            else:
                self.close()
                self._screen = Screen(page, self._sim, live, self._folder)
        waiting = f"Waiting for a simulation in ROS domain {domain_id()}."
        waiting = f"The simulator has gone. {waiting}" if self._screen else waiting
        problem = live.problem or ("" if live.is_running else waiting)
        self._notice.content, self._notice.visible = note(problem), bool(problem)
        if self._screen and page.clients:
            self._screen.record()
            if self._keeps_up():
                self._screen.update()

    def _draw_while_waiting(self) -> None:
        if self._screen and time.monotonic() >= self._next_frame and self._keeps_up():
            self._next_frame = time.monotonic() + _FRAME_S
            self._notice.content, self._notice.visible = note(_BUSY), True
            self._screen.update_picture()

    def _keeps_up(self) -> bool:
        return any(time.monotonic() - sent < _LAG_S for sent in list(self._pinged_at.values()))

    def close(self) -> None:
        if self._screen:
            self._screen.close()
            self._screen = None

    def _connected(self, client: ClientHandle) -> None:
        threading.Thread(target=self._ping, args=[client], daemon=True).start()
        if self._screen:
            self._screen.context.picture.aim(client)

    def _ping(self, client: ClientHandle) -> None:
        """A browser queues what it cannot draw, and answers only when it has shown all of that.

        A hidden page does not answer.
        """
        while client in self._page.clients:
            self._pinged_at[client.client_id] = time.monotonic()
            with suppress(TimeoutError, RuntimeError):
                client.local_storage.get_item("vdsim_ros", timeout=_PING_TIMEOUT_S)
                self._pinged_at[client.client_id] = inf
            time.sleep(_PING_S)
        self._pinged_at.pop(client.client_id, None)

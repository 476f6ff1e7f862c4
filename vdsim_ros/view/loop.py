"""The view's frames, over simulations that come and go."""

import logging
import time
import traceback
from pathlib import Path

from viser import ClientHandle

from vdsim_ros.core.stopping import StoppedError
from vdsim_ros.ros.startup import domain_id
from vdsim_ros.view.link import Link
from vdsim_ros.view.pacing import Pacing
from vdsim_ros.view.page import Page
from vdsim_ros.view.panels.html import note
from vdsim_ros.view.remote import Remote
from vdsim_ros.view.running import Running
from vdsim_ros.view.screen import Screen

log = logging.getLogger(__name__)

_FRAME_S, _UNWATCHED_S = 1 / 30, 0.2
_BRAND = (28, 110, 205)


class View:
    """It draws only while a page is open."""

    def __init__(self, page: Page, link: Link, folder: Path) -> None:
        self._page, self._link, self._folder = page, link, folder
        self._running, self._remote = Running(link), Remote(link)
        self._screen: Screen | None = None
        self._notice = page.gui.add_html("")
        self._faults: set[str] = set()
        self._pacing, self._next_frame = Pacing(page.server), 0.0
        page.gui.configure_theme(
            control_layout="fixed",
            control_width="large",
            show_logo=False,
            show_share_button=False,
            brand_color=_BRAND,
        )
        page.gui.set_panel_label("vdsim_ros")
        page.server.on_client_connect(page.queued(self._greet))

    def frame(self) -> None:
        """A fault of the view's own must not take unsaved edits with it."""
        try:
            self._frame()
        except StoppedError:
            raise
        except Exception:  # noqa: BLE001
            if (fault := traceback.format_exc()) not in self._faults:
                self._faults.add(fault)
                log.error("%s", fault)
                self._page.tell("The view has a fault", "Its log has the details", is_problem=True)

    def _frame(self) -> None:
        page, running = self._page, self._running
        while (left := self._next_frame - time.monotonic()) > 0:
            page.run_actions(left)
        page.run_actions(0)
        self._next_frame = time.monotonic() + (_FRAME_S if page.clients else _UNWATCHED_S)
        self._link.tidy()
        self._remote.send_steps()
        if running.update():
            if self._screen and self._screen.identity == running.identity:
                self._screen.follow_scene()
            else:
                self.close()
                self._screen = Screen(page, self._link, self._remote, running, self._folder)
        waiting = f"Waiting for a simulation in ROS domain {domain_id()}."
        waiting = f"The simulator has gone. {waiting}" if self._screen else waiting
        self._notice.content = note(problem := running.problem or waiting * (not running.is_there))
        self._notice.visible = bool(problem)
        if self._screen and page.clients:
            self._screen.record()
            if self._pacing.is_wanted:
                self._screen.update()

    def close(self) -> None:
        if self._screen:
            self._screen.close()
            self._screen = None

    def _greet(self, client: ClientHandle) -> None:
        if self._screen:
            self._screen.context.picture.aim(client)

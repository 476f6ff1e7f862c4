"""The picture and the panels of one simulation."""

import time
from pathlib import Path
from typing import Any

from vdsim_ros.scene.model import Agent
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.draft import Draft
from vdsim_ros.view.fleet import FleetState
from vdsim_ros.view.live_scene import LiveScene, arms_of
from vdsim_ros.view.page import Page
from vdsim_ros.view.panels.agent import AgentPanel
from vdsim_ros.view.panels.amr import AmrPanel
from vdsim_ros.view.panels.arm import ArmPanel
from vdsim_ros.view.panels.car import CarPanel
from vdsim_ros.view.panels.edit import EditPanel
from vdsim_ros.view.panels.factory import FactoryPanel
from vdsim_ros.view.panels.play import PlayPanel
from vdsim_ros.view.panels.teleop import TeleopControls
from vdsim_ros.view.picture.picture import Picture
from vdsim_ros.view.sim_client import SimClient

_PANEL_S = 0.1
# By the name of a model.
_PANELS: dict[str, Any] = {"car": CarPanel, "amr": AmrPanel}


class Screen:
    """The Watch tab has the panel of the chosen agent or arm, which is called the inspector."""

    def __init__(self, page: Page, sim: SimClient, live: LiveScene, folder: Path) -> None:
        scene, gui, self.simulation_id = live.scene, page.gui, live.simulation_id
        fleet, draft = FleetState(live.ros, scene), Draft(live, sim)
        picture = Picture(page, live.ros, scene, fleet, self._pick)
        self.context = ViewContext(page, live.ros, sim, live, draft, picture, fleet, folder)
        self._inspector: AgentPanel | CarPanel | AmrPanel | ArmPanel | None = None
        self._factory: FactoryPanel | None = None
        self._chosen_agent: Agent | None = None
        self._next_panels, self._chosen = 0.0, ""
        self._teleop = TeleopControls(self.context)
        self._escape = page.hotkey("Stop setting goals", "escape", self._cancel_goal_click)
        with gui.add_folder(None) as self._root:
            self._play = PlayPanel(self.context)
            tabs = gui.add_tab_group()
            if scene.factory:
                with tabs.add_tab("Factory"):
                    self._factory = FactoryPanel(self.context, scene.factory)
            with tabs.add_tab("Watch") as self._watch_tab:
                self._choice = page.on_change(gui.add_dropdown("Chosen", [""]), self._choose)
                self._inspector_folder = gui.add_folder(None)
            with tabs.add_tab("Edit"):
                self._edit = EditPanel(self.context, self._cancel_goal_click)
        self._list_choices()
        picture.look(picture.mode)

    def follow_scene(self) -> None:
        context, scene = self.context, self.context.live.scene
        if scene.agents != context.fleet.agents:
            context.fleet = FleetState(context.ros, scene)
            context.picture.follow(context.fleet)
            self._list_choices()
        context.picture.obstacles.follow(scene.obstacles)
        self._edit.follow_scene()

    def record(self) -> None:
        """Takes in what must not be missed while the pages are busy."""
        if self.context.fleet.update():
            self.context.picture.record()
        self._teleop.update()
        if self._factory:
            self._factory.record()

    def update(self) -> None:
        with self.context.page.server.atomic():
            self.context.picture.update()
        if (now := time.monotonic()) >= self._next_panels:
            self._next_panels = now + _PANEL_S
            for panel in filter(None, (self._play, self._inspector, self._factory, self._edit)):
                panel.update()

    def update_picture(self) -> None:
        """Moves the agents alone, since an action that is under way may be changing the panels."""
        if self.context.fleet.update():
            self.context.picture.record()
            with self.context.page.server.atomic():
                self.context.picture.update()

    def close(self) -> None:
        if self._inspector:
            self._inspector.close()
        self._teleop.close()
        for part in (self._escape, self._root, self.context.picture.canvas):
            part.remove()

    def _list_choices(self) -> None:
        fleet = self.context.fleet
        names = [*fleet.rows, *arms_of(self.context.live.scene)]
        self._choice.options = names or [""]
        wanted = self._chosen if self._teleop.is_driving else self._edit.agent_name
        name = next((n for n in (wanted, self._chosen, *names) if n in names), "")
        # Whoever drives an agent must not lose it because another has come or gone.
        if self._inspector and (name, fleet.agent(name)) == (self._chosen, self._chosen_agent):
            self.context.picture.choose(name)
        else:
            self._choose(name)

    def _cancel_goal_click(self) -> None:
        if isinstance(self._inspector, AmrPanel):
            self._inspector.cancel_goal_click()

    def _pick(self, name: str) -> None:
        if name != self._chosen and name in self._choice.options:
            self._choose(name)
        self._edit.select(name)

    def _choose(self, name: str) -> None:
        context, agent = self.context, self.context.fleet.agent(name)
        if self._inspector:
            self._inspector.close()
        self._teleop.follow(agent)
        self._inspector_folder.remove()
        self._inspector, self._chosen, self._chosen_agent = None, name, agent
        if name in self._choice.options:
            self._choice.value = name
        context.picture.choose(name)
        with self._watch_tab, context.page.gui.add_folder(None) as self._inspector_folder:
            if agent:
                panel = _PANELS.get(agent.model.name, AgentPanel)
                self._inspector = panel(context, agent, self._teleop)
            elif arm := arms_of(context.live.scene).get(name):
                self._inspector = ArmPanel(context, arm)

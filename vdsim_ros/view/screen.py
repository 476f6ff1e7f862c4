"""The picture and the panels of one simulation."""

import time
from pathlib import Path

from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.draft import Draft
from vdsim_ros.view.fleet import Fleet
from vdsim_ros.view.link import Link
from vdsim_ros.view.page import Page
from vdsim_ros.view.panels.amr import AmrPanel
from vdsim_ros.view.panels.arm import ArmPanel
from vdsim_ros.view.panels.car import CarPanel
from vdsim_ros.view.panels.edit import EditPanel
from vdsim_ros.view.panels.factory import FactoryPanel
from vdsim_ros.view.panels.manual import ManualControls
from vdsim_ros.view.panels.play import PlayPanel
from vdsim_ros.view.picture.picture import Picture
from vdsim_ros.view.remote import Remote
from vdsim_ros.view.running import Running

_PANEL_S = 0.1


class Screen:
    """One agent or arm is the chosen one."""

    def __init__(
        self, page: Page, link: Link, remote: Remote, running: Running, folder: Path
    ) -> None:
        scene, gui = running.scene, page.gui
        assert scene
        self.identity = running.identity
        fleet = Fleet(link, scene)
        picture = Picture(page, link, scene, fleet, self._pick)
        self.context = ViewContext(
            page, link, remote, running, Draft(running, remote), picture, fleet, folder
        )
        self._inspector: CarPanel | AmrPanel | ArmPanel | None = None
        self._factory: FactoryPanel | None = None
        self._chosen_agent: Agent | None = None
        self._next_panels, self._chosen = 0.0, ""
        self._manual = ManualControls(self.context)
        self._escape = page.key("Stop setting goals", "escape", self._cancel_goal_click)
        with gui.add_folder(None) as self._root:
            self._play = PlayPanel(self.context, scene)
            tabs = gui.add_tab_group()
            if scene.factory:
                with tabs.add_tab("Factory"):
                    self._factory = FactoryPanel(self.context, scene.factory)
            with tabs.add_tab("Watch") as self._watch_tab:
                self._choice = page.on_change(gui.add_dropdown("Chosen", [""]), self._choose)
                self._own = gui.add_folder(None)
            with tabs.add_tab("Edit"):
                self._edit = EditPanel(self.context, self._cancel_goal_click)
        self._list_subjects()
        picture.look(picture.mode)

    def follow_scene(self) -> None:
        context, scene = self.context, self.context.scene
        if scene.agents != context.fleet.agents:
            context.fleet = Fleet(context.link, scene)
            context.picture.follow(context.fleet)
            self._list_subjects()
        self._edit.follow_scene()

    def record(self) -> None:
        """What must not be missed while the pages are busy."""
        if self.context.fleet.update():
            self.context.picture.record()
        self._manual.update()
        if self._factory:
            self._factory.record()

    def update(self) -> None:
        with self.context.page.server.atomic():
            self.context.picture.update()
        if (now := time.monotonic()) >= self._next_panels:
            self._next_panels = now + _PANEL_S
            for panel in filter(None, (self._play, self._inspector, self._factory, self._edit)):
                panel.update()

    def close(self) -> None:
        if self._inspector:
            self._inspector.close()
        self._manual.close()
        self._escape.remove()
        self._edit.close()
        self._root.remove()
        self.context.picture.remove()

    def _list_subjects(self) -> None:
        names = _subjects(self.context.scene)
        self._choice.options = names or [""]
        wanted = self._chosen if self._manual.is_driving else self._edit.agent_name
        name = next((n for n in (wanted, self._chosen, *names) if n in names), "")
        # Whoever drives it must not lose it because another has come or gone.
        if self._inspector and (name, self._agent(name)) == (self._chosen, self._chosen_agent):
            self.context.picture.choose(name)
        else:
            self._choose(name)

    def _cancel_goal_click(self) -> None:
        if isinstance(self._inspector, AmrPanel):
            self._inspector.cancel_goal_click()

    def _agent(self, name: str) -> Agent | None:
        return next((agent for agent in self.context.fleet.agents if agent.name == name), None)

    def _pick(self, name: str) -> None:
        if name != self._chosen and name in _subjects(self.context.scene):
            self._choose(name)
        self._edit.select(name)

    def _choose(self, name: str) -> None:
        context, factory = self.context, self.context.scene.factory
        if self._inspector:
            self._inspector.close()
        self._manual.follow(self._agent(name))
        self._own.remove()
        self._inspector, self._chosen, self._chosen_agent = None, name, self._agent(name)
        if name in self._choice.options:
            self._choice.value = name
        context.picture.choose(name)
        with self._watch_tab, context.page.gui.add_folder(None) as self._own:
            if agent := self._chosen_agent:
                self._inspector = (AmrPanel if agent.amr else CarPanel)(
                    context, agent, self._manual
                )
            for arm in (a for a in (factory.keys.arms if factory else ()) if a.id == name):
                self._inspector = ArmPanel(context, arm)


def _subjects(scene: Scene) -> list[str]:
    arms = [arm.id for arm in scene.factory.keys.arms] if scene.factory else []
    return [*(agent.name for agent in scene.agents), *arms]

"""Compiles and imports what a new agent or obstacle needs, while the live loop goes on.

A thread tries the newcomer in a small scratch simulation, which loads whatever that needs. If the
cache lacks a kernel, the trial first runs in another process, since compiling here would contend
with the loop for the interpreter. As a program, this module is that process.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from vdsim_ros.core.errors import PlacementError, SceneError
from vdsim_ros.core.jit import CacheMissError, only_from_cache
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sim.simulation import Simulation

log = logging.getLogger(__name__)

_THREAD = "warm_up"
_TRIAL_S = 0.25
_MOST_REMEMBERED = 32
# How far an agent steps aside, in turn, until it has room in a trial.
_SIDESTEPS_M = (0.0, 10.0, -10.0, 30.0, -30.0, 1000.0)
_NOWHERE = Spawn.model_construct()


class Trial(NamedTuple):
    """The newcomers, with one of each kind that they may meet, in a scene without agents."""

    scene: Scene
    agents: Sequence[Agent]
    obstacles: Sequence[SourceValue]
    company: Sequence[Agent]
    publish: Callable[[Simulation], object]

    def run(self) -> None:
        """Raises SceneError if a newcomer is refused."""
        sim = Simulation(self.scene)
        for number, keys in enumerate(self.obstacles):
            sim.add_obstacle(keys, id=f"{_THREAD} {number}")
        for agent in self.agents:
            _add_where_there_is_room(sim, agent)
        for agent in self.company:
            # It may be the one that a newcomer replaces.
            with suppress(SceneError):
                _add_where_there_is_room(sim, agent)
        sim.step(self.scene.timing.steps_to_reach(_TRIAL_S))
        sim.ray_sensors.compile()
        self.publish(sim)


def _add_where_there_is_room(sim: Simulation, agent: Agent) -> None:
    for aside_m in _SIDESTEPS_M:
        with suppress(PlacementError):
            spawn = agent.spawn.model_copy(update={"y": agent.spawn.y + aside_m})
            sim.add_agent(replace(agent, spawn=spawn))
            return
    raise PlacementError(f"there is no room for {agent.name}")


class WarmUp:
    """It never changes the simulation. A newcomer that is like an earlier one needs no trial."""

    def __init__(self, sim: Simulation, publish: Callable[[Simulation], object]) -> None:
        """`publish` does with a simulation what the frontend would. It must be picklable."""
        self._sim, self._publish = sim, publish
        self._tried = deque[object](maxlen=_MOST_REMEMBERED)
        self._thread = threading.Thread()
        self._process: subprocess.Popen[bytes] | None = None
        for handler in logging.getLogger("vdsim_ros").handlers:
            handler.addFilter(_is_not_from_a_trial)

    def ready_for(
        self, agents: Sequence[Agent] = (), obstacles: Sequence[SourceValue] = ()
    ) -> Iterator[None]:
        """Yields until these can be added without a stall, or are found to be refused."""
        while self._thread.is_alive():
            yield
        sim = self._sim
        # A reset brings the scene's own agents back.
        company = {agent.systems: agent for agent in (*sim.first_scene.agents, *sim.scene.agents)}
        present = sim.world.obstacles.by_id.values()
        likenesses = [
            *(replace(a, id=0, name="", spawn=_NOWHERE, course_origin=None) for a in agents),
            *((set(keys.items()), _shapes_in(keys)) for keys in obstacles),
        ]
        setting = (set(company), bool(present))
        if new := [(like, setting) for like in likenesses if (like, setting) not in self._tried]:
            kept = tuple(o for k, o in enumerate(present) if o.is_equipment or not k)
            # The user's controller and expectations are for the real run alone.
            scene = replace(sim.scene, agents=(), obstacles=kept, controller=None, expect=())
            trial = Trial(scene, agents, obstacles, list(company.values()), self._publish)
            self._thread = threading.Thread(None, self._try, _THREAD, (trial, new), daemon=True)
            self._thread.start()
        while self._thread.is_alive():
            yield

    def close(self) -> None:
        """Ends the process that compiles, if there is one."""
        if process := self._process:
            process.kill()
            process.wait()

    def _try(self, trial: Trial, likenesses: list[object]) -> None:
        try:
            try:
                with only_from_cache():
                    trial.run()
            except CacheMissError:
                log.info("Compiling for something new, which comes in once that is done")
                self._fill_cache(trial)
                trial.run()
            self._tried.extend(likenesses)
        except SceneError:
            pass  # the real change is refused too, and says why
        except Exception as error:  # noqa: BLE001 - a plug-in's fault must not hold the change
            log.warning("A trial of something new has failed, so the run may stall: %r", error)

    def _fill_cache(self, trial: Trial) -> None:
        """If this fails, the thread compiles after all."""
        command, quiet = [sys.executable, "-m", __name__], subprocess.DEVNULL
        # With -m, a file in the working directory could otherwise shadow a library.
        environment = os.environ | {"PYTHONSAFEPATH": "1"}
        with suppress(OSError, pickle.PicklingError, AttributeError, TypeError):
            data = pickle.dumps(trial)
            self._process = process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env=environment
            )
            with process:
                assert process.stdin
                process.stdin.write(data)
                process.stdin.flush()
                process.wait()


def _is_not_from_a_trial(record: logging.LogRecord) -> bool:
    return record.threadName != _THREAD or record.name == __name__


def _exit_with_parent() -> None:
    """The pipe closes however the parent ends, even by SIGKILL."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    received: Trial = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    received.run()


def _shapes_in(obstacle: SourceValue) -> set[str]:
    """The kinds of its parts, and their meshes' files, which may take long to read at first."""
    return {leaf.text for leaf in obstacle.leaves() if leaf.key.endswith(("shape", "file"))}

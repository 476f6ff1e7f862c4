"""The services of simulation_interfaces: how they are served, and those about the whole run."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import Any

from simulation_interfaces import srv
from simulation_interfaces.msg import Result, SimulationState, SimulatorFeatures

from vdsim_ros.ros.nodes.polling import Call, PolledService
from vdsim_ros.ros.services.editing import Editor
from vdsim_ros.ros.services.entities import Entities
from vdsim_ros.ros.services.refusals import FAILED, UNSUPPORTED, RefusedError
from vdsim_ros.ros.services.resources import SPAWN_FORMATS
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.sim.live.warm_up import WarmUp
from vdsim_ros.topics.schedule import render_once

log = logging.getLogger(__name__)

_STOPPED, _PLAYING = SimulationState.STATE_STOPPED, SimulationState.STATE_PLAYING
_PAUSED, _QUITTING = SimulationState.STATE_PAUSED, SimulationState.STATE_QUITTING
_FEATURES = (
    *("SPAWNING", "DELETING", "ENTITY_CATEGORIES", "SPAWNING_RESOURCE_STRING"),
    *("ENTITY_STATE_GETTING", "ENTITY_STATE_SETTING"),
    *(f"SIMULATION_RESET{scope}" for scope in ("", "_TIME", "_STATE", "_SPAWNED")),
    *(f"SIMULATION_STATE_{part}" for part in ("GETTING", "SETTING", "PAUSE")),
    *("STEP_SIMULATION_SINGLE", "STEP_SIMULATION_MULTIPLE"),
)
_OK = Result(result=Result.RESULT_OK)
_ANSWERED = object()
# A service cannot be asked whether its answer has arrived.
_LAST_ANSWER_S = 0.1

_Fields = dict[str, Any]
# From a request to the response's fields, if it has any. A generator yields while it has to wait.
_Handler = Callable[[Any], _Fields | Generator[None, None, _Fields] | None]


class Services:
    """Changes to entities are made in the order of their requests. One may wait for its kernels.

    `after_change` is called before the answer to a request that may have changed something.
    """

    def __init__(self, node: Any, loop: LiveLoop, after_change: Callable[[], None]) -> None:
        self._loop, self._after_change = loop, after_change
        self._is_stopped = False
        self._stepping: Call | None = None
        self._waiting = deque[tuple[Call, Iterator[None]]]()
        self._warm_up, entities = WarmUp(loop.sim, render_once), Entities(loop)
        editor = Editor(loop, entities, self._warm_up, self._reset_all)

        def served(**handlers: tuple[Any, _Handler]) -> list[tuple[PolledService, _Handler]]:
            return [(PolledService(node, kind, f"~/{n}"), h) for n, (kind, h) in handlers.items()]

        self._queries = served(
            get_simulation_state=(srv.GetSimulationState, self._get_state),
            get_entities=(srv.GetEntities, entities.get_names),
            get_entity_state=(srv.GetEntityState, entities.get_state),
            get_entities_states=(srv.GetEntitiesStates, entities.get_states),
        )
        self._changes = served(
            reset_simulation=(srv.ResetSimulation, self._reset),
            set_entity_state=(srv.SetEntityState, entities.set_state),
            spawn_entity=(srv.SpawnEntity, editor.spawn),
            delete_entity=(srv.DeleteEntity, entities.delete),
            replace_entity=(srv.SpawnEntity, editor.replace),
            reset_with_edits=(srv.SpawnEntity, editor.reset_with),
        )
        self._switch = PolledService(node, srv.SetSimulationState, "~/set_simulation_state")
        self._features = PolledService(node, srv.GetSimulatorFeatures, "~/get_simulator_features")
        self._step = PolledService(node, srv.StepSimulation, "~/step_simulation")

    def serve(self) -> None:
        """Takes at most one request of each. A request for steps waits for the one before it."""
        self._is_stopped &= self._loop.paused
        if not self._loop.paused or not self._loop.steps_owed:
            self._end_steps("the simulation was set playing")
        elif self._loop.is_interrupted:
            self._end_steps("the simulation was paused")
        if call := self._switch.take():
            next(self._answer(call, self._set_state), None)
        for service, handler in self._queries:
            if call := service.take():
                next(self._answer(call, handler, changes=False), None)
        for service, handler in self._changes:
            if call := service.take():
                self._waiting.append((call, self._answer(call, handler)))
        if self._waiting and next(self._waiting[0][1], _ANSWERED) is _ANSWERED:
            self._waiting.popleft()
        self._loop.is_change_waiting = bool(self._waiting)
        if call := self._features.take():
            features = [getattr(SimulatorFeatures, name) for name in _FEATURES]
            call.answer(features=SimulatorFeatures(features=features, spawn_formats=SPAWN_FORMATS))
        if not self._stepping and (call := self._step.take()):
            self._begin_steps(call)

    def close(self) -> None:
        """Answers whatever still waits."""
        self._warm_up.close()
        if self._stepping or self._waiting or self._loop.quitting:
            self._end_steps("the simulation has ended")
            self._refuse_waiting("the simulation has ended")
            time.sleep(_LAST_ANSWER_S)

    def _answer(self, call: Call, handler: _Handler, *, changes: bool = True) -> Iterator[None]:
        try:
            outcome = handler(call.request)
            fields = (yield from outcome) if isinstance(outcome, Generator) else outcome
            fields = {"result": _OK, **(fields or {})}
        except RefusedError as refusal:
            fields = {"result": refusal.result}
        if changes:
            self._after_change()
        call.answer(**fields)

    def _refuse_waiting(self, cause: str) -> None:
        for call, _ in self._waiting:
            call.answer(result=RefusedError(FAILED, f"{cause} before this was done").result)
        self._waiting.clear()

    def _end_steps(self, cause: str) -> None:
        """Answers the request for steps, if there is one. `cause` is why some may be left."""
        if call := self._stepping:
            left, self._loop.steps_owed, self._stepping = self._loop.steps_owed, 0, None
            failure = RefusedError(FAILED, f"{cause}, with {left} steps left")
            call.answer(result=failure.result if left else _OK)

    def _begin_steps(self, call: Call) -> None:
        if self._state() == _PAUSED:
            self._stepping, self._loop.steps_owed = call, call.request.steps
            self._loop.is_interrupted = False
        else:
            cure = f"stepping needs the state PAUSED; set {_PAUSED} with set_simulation_state"
            call.answer(result=RefusedError(FAILED, cure).result)

    def _state(self) -> int:
        loop = self._loop
        standing = _STOPPED if self._is_stopped else _PAUSED
        return int(_QUITTING if loop.quitting else standing if loop.paused else _PLAYING)

    def _get_state(self, _request: Any) -> _Fields:
        return {"state": SimulationState(state=self._state())}

    def _set_state(self, request: Any) -> None:
        loop, target, codes = self._loop, request.state.state, srv.SetSimulationState.Response
        if target == _PAUSED and self._loop.steps_owed:
            self._end_steps("the simulation was paused")
            return
        if target == self._state():
            raise RefusedError(codes.ALREADY_IN_TARGET_STATE, "it is in this state already")
        if target not in (_STOPPED, _PLAYING, _PAUSED, _QUITTING):
            states = "0 (stopped), 1 (playing), 2 (paused) or 3 (quitting)"
            raise RefusedError(codes.INCORRECT_TRANSITION, f"expected {states}, found {target}")
        loop.paused, loop.quitting = target != _PLAYING, target == _QUITTING
        self._is_stopped = target == _STOPPED
        if self._is_stopped:
            self._refuse_waiting("the simulation was stopped")
            self._reset_all()

    def _reset_all(self) -> None:
        self._reset(srv.ResetSimulation.Request())

    def _reset(self, request: Any) -> None:
        scope = request.scope or request.SCOPE_ALL
        bits = {
            "time": request.SCOPE_TIME,
            "state": request.SCOPE_STATE,
            "added": request.SCOPE_SPAWNED,
        }
        if scope != request.SCOPE_ALL and scope > sum(bits.values()):
            known = "a sum of 1 (time), 2 (state) and 4 (spawned), or 0 or 255 for all"
            raise RefusedError(UNSUPPORTED, f"scope: expected {known}; found {scope}")
        self._end_steps("the simulation was reset")
        self._loop.reset(**{part: bool(scope & bit) for part, bit in bits.items()})
        log.info("Reset, with the scope %d", scope)

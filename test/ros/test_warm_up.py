"""A live run goes on while the kernels of something new compile."""

import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from builders import one_car

from vdsim_ros import Simulation
from vdsim_ros.core.resources import cache_root
from vdsim_ros.world.geometry.collision import touching_shapes

pytest.importorskip("simulation_interfaces", reason="this installation lacks simulation_interfaces")

from probe import stamp_ns
from simulation_interfaces import msg, srv
from vdsim_ros.msg import VehicleCommand, VehicleState

OK, FAILED = 1, 4
EGO = {"name": "ego", "control": "internal", "speed": 5}
CUBE = "{shape: box, size: [1, 1, 1], pos: [0, 50, 0.5]}"


@pytest.fixture
def cold_contacts(tmp_path, monkeypatch):
    """A copy of the cache without the kernel by which cars meet obstacles."""
    if not touching_shapes.stats.cache_path:
        pytest.skip("kernels are not cached in a folder")
    sim = Simulation.load(one_car(5, agent=EGO))
    sim.step()
    folder, warm = tmp_path / "cache", cache_root()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder))
    version = warm / Path(touching_shapes.stats.cache_path).relative_to(warm).parts[0]
    leave_out = shutil.ignore_patterns("*touching_shapes*")
    shutil.copytree(version, cache_root() / version.name, ignore=leave_out)
    return folder


def frozen_compiler(program, probe):
    """Stops the process that compiles, so that it takes as long as the test wants."""
    program.wait_for("Compiling for something new")
    [compiler] = probe.until(program.children()["sim"].children)
    probe.until(lambda: "vdsim_ros.sim.live.warm_up" in compiler.cmdline())
    compiler.suspend()
    return compiler


def spawn_cube(probe):
    return probe.ask(srv.SpawnEntity, "/sim/spawn_entity", name="cube", resource_string=CUBE)


def names(probe):
    return probe.call(srv.GetEntities, "/sim/get_entities").entities


def test_steps_go_on_until_a_spawn_is_answered_and_later_changes_follow_it(
    cold_contacts, up, probe
):
    program = up(one_car(5, agent=EGO), udp=False)
    states = probe.listen(VehicleState, "/ego/state")
    spawned = spawn_cube(probe)
    compiler = frozen_compiler(program, probe)
    deleted = probe.ask(srv.DeleteEntity, "/sim/delete_entity", entity="cube")
    states.clear()
    probe.until(lambda: len({stamp_ns(state.header.stamp) for state in states}) > 100)
    assert names(probe) == ["ego"]
    assert not any(answer.done() for answer in (spawned, deleted))

    compiler.resume()
    probe.until(lambda: spawned.done() and deleted.done())
    assert [answer.result().result.result for answer in (spawned, deleted)] == [OK, OK]
    assert list(cold_contacts.rglob("*touching_shapes*.nbc"))
    assert program.children()["sim"].children() == []


@pytest.mark.parametrize("end", ["quit", "kill"])
def test_lockstep_waits_for_a_spawn_and_an_end_leaves_no_compiler(end, cold_contacts, up, probe):
    program = up(one_car(agent={"name": "ego"}), udp=False, lockstep=True)
    states = probe.listen(VehicleState, "/ego/state")
    spawned = spawn_cube(probe)
    compiler = frozen_compiler(program, probe)
    probe.publisher(VehicleCommand, "/ego/cmd").publish(VehicleCommand())
    states.clear()
    probe.until(lambda: len(states) > 3)
    assert {stamp_ns(state.header.stamp) for state in states} == {0}
    if end == "quit":
        quitting = msg.SimulationState(state=3)
        probe.call(srv.SetSimulationState, "/sim/set_simulation_state", state=quitting)
        probe.until(spawned.done)
        assert spawned.result().result.result == FAILED
        assert program.status() == 0
    else:
        os.kill(program.children()["sim"].pid, signal.SIGKILL)
        compiler.resume()
    probe.until(lambda: not compiler.is_running() or compiler.status() == psutil.STATUS_ZOMBIE)
    assert not list(cold_contacts.rglob("*touching_shapes*.nbc"))

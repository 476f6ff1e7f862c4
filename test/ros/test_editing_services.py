"""What the view asks of the sim node beyond simulation_interfaces' own services."""

import pytest
from builders import one_car

pytest.importorskip("simulation_interfaces", reason="this installation lacks simulation_interfaces")

from probe import stamp_ns
from sensor_msgs.msg import LaserScan
from simulation_interfaces import msg, srv
from vdsim_ros.msg import VehicleState

OK, NOT_FOUND, FAILED = 1, 2, 4
PAUSED = msg.SimulationState(state=2)
LIDAR = "{control: internal, speed: 10, vehicle: {sensors: [{id: top, type: lidar, rate: 10}]}}"


def test_a_pause_ends_the_steps_and_an_edit_is_made_whole_or_not_at_all(up, probe):
    up(one_car(10, agent={"control": "internal", "speed": 10}), udp=False, paused=True)
    states = probe.listen(VehicleState, "/agent0/state", depth=1)

    def now():
        return probe.call(srv.GetEntityState, "/sim/get_entity_state", entity="agent0").state

    def edit(service, text, name=""):
        return probe.call(
            srv.SpawnEntity, f"/sim/{service}", name=name, resource_string=text
        ).result

    for pause in (
        lambda: probe.set_parameter("paused", True).successful,
        lambda: (
            probe.call(srv.SetSimulationState, "/sim/set_simulation_state", state=PAUSED).result
            == msg.Result(result=OK)
        ),
    ):
        began_ns = stamp_ns(now().header.stamp)
        steps = probe.ask(srv.StepSimulation, "/sim/step_simulation", steps=10**9)
        probe.until(lambda t=began_ns: states and stamp_ns(states[-1].header.stamp) > t)
        assert pause()
        probe.until(steps.done)
        assert "was paused" in steps.result().result.error_message
    assert probe.call(srv.StepSimulation, "/sim/step_simulation", steps=7).result.result == OK

    before = now()
    assert edit("replace_entity", LIDAR, "nobody").result == NOT_FOUND
    for service, text in (
        ("replace_entity", "{level: L9}"),
        ("replace_entity", "[]"),
        ("reset_with_edits", "{agents: {agent0: {level: L9}}}"),
        ("reset_with_edits", "{obstacles: {a: {shape: ball}}}"),
        ("reset_with_edits", "{agents: [agent0]}"),
        ("reset_with_edits", "{controller: {}}"),
    ):
        assert edit(service, text, "agent0").result == FAILED, text
    assert edit("replace_entity", LIDAR, "agent0").result == OK
    assert now() == before
    last = probe.listen(LaserScan, "/agent0/top/scan/_last")
    assert probe.until(lambda: last)[0].header.stamp == before.header.stamp

    assert edit("reset_with_edits", "{agents: {agent0: {spawn: {y: 7}}}}").result == OK
    assert (stamp_ns(now().header.stamp), now().pose.position.y) == (0, pytest.approx(7))

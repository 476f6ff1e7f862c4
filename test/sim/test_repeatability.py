import pickle

import pytest
from builders import one_car, run_for, simulate

from vdsim_ros import Command, Simulation, SpeedCommand, TwistCommand
from vdsim_ros.scene.files.export import scene_to_dict


def rich_scene():
    sensors = [{"type": "imu", "params": {"delay_s": 0.02}}, {"type": "gnss", "rate": 7}]
    scene = one_car(10, sensors=sensors, sensor_delay=0.03, map="figure8") | {"sensors": "noisy"}
    lapping = {"control": "internal", "path": "figure8_centerline", "spawn": {"x": -15, "y": -1.5}}
    scene["agents"].append({"id": 1, **lapping})
    return scene


def outcome(sim):
    return sim.time, sim.state_hash(), sim.measure(0, "imu"), sim.measure(0, "gnss"), sim.metrics(1)


def test_a_restored_run_continues_with_the_same_bits():
    sim = Simulation.load(rich_scene())
    run_for(sim, 1.015, TwistCommand(12, 0.2))
    snapshot = sim.snapshot()
    run_for(sim, 2)
    expected = outcome(sim)
    run_for(sim, 0.5, Command(brake=1))
    for target, saved in (
        (sim, snapshot),
        (Simulation.load(rich_scene()), pickle.loads(pickle.dumps(snapshot))),
    ):
        target.restore(saved)
        run_for(target, 2)
        assert outcome(target) == expected


def test_reset_equals_a_new_load():
    used, fresh = Simulation.load(rich_scene()), Simulation.load(rich_scene())
    run_for(used, 1, SpeedCommand(3, 0.3))
    used.reset()
    used.step(300)
    for _ in range(300):
        fresh.step()
    assert outcome(used) == outcome(fresh)


def test_a_snapshot_of_another_scene_is_refused():
    with pytest.raises(ValueError, match="another scene"):
        simulate(1).restore(simulate(2).snapshot())


def test_the_resolved_scene_gives_the_same_bits():
    sim = Simulation.load(rich_scene(), seed=5)
    copy = Simulation.load(scene_to_dict(sim.scene), strict=True)
    for each in (sim, copy):
        run_for(each, 1, SpeedCommand(8, 0.1))
    assert outcome(sim) == outcome(copy)


@pytest.mark.parametrize("row", [0, 5, 31, 32, 69])
def test_a_car_does_not_depend_on_its_neighbours_or_its_lane(row):
    others = [
        {
            "id": k,
            "level": f"L{1 + k % 2}",
            "spawn": {"y": 5 * k, "vx": k / 3},
            "vehicle": {"overrides": {"mass": 1300 + k}},
        }
        for k in range(1, 70)
    ]
    others.insert(row, one_car(20)["agents"][0])
    command = Command(steer=0.2, throttle=0.9)
    assert run_for(Simulation.load({"agents": others}), 2, command) == run_for(
        simulate(20), 2, command
    )

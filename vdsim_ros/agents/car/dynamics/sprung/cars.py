"""The system of the cars on springs: L3, L4 and L5."""

from collections.abc import Callable
from functools import partial
from math import sqrt
from typing import Any

from vdsim_ros.agents.car.dynamics import linkage, readout, steering, wheels
from vdsim_ros.agents.car.dynamics.group import CarGroup, block_of
from vdsim_ros.agents.car.dynamics.impacts import impact_accelerations, show_impact
from vdsim_ros.agents.car.dynamics.sprung import equations, hull, setup
from vdsim_ros.agents.car.dynamics.sprung.equations import SPIN, TRAVEL, TRAVEL_RATE
from vdsim_ros.agents.car.dynamics.wheel_planes import friction_under, gap_under
from vdsim_ros.agents.car.lanes import STANDSTILL, get, put, to_local
from vdsim_ros.agents.car.model import Car
from vdsim_ros.agents.car.tires import tire
from vdsim_ros.core.bodies import Bodies, Body, Floats, Record, Table
from vdsim_ros.core.jit import inlined, kernel, subroutine
from vdsim_ros.core.math.lookup import bilinear, on_grid
from vdsim_ros.core.math.trig import atan
from vdsim_ros.core.math.vectors import cross, dot, flattened, moved, plus, vector
from vdsim_ros.core.state import GRAVITY, Vector
from vdsim_ros.core.tables import Pool
from vdsim_ros.scene.model import Agent
from vdsim_ros.world.ground.surface import roughened

BLOCK = block_of(chassis=equations.CHASSIS, hull=hull.HULL)


class SprungCars(CarGroup):
    """Its cars may be of any of the three levels."""

    block, is_sprung = BLOCK, True
    saved = (*CarGroup.saved, "_alignments")

    def setup(self) -> None:
        super().setup()
        self._alignments = Pool()

    def _configure(self, block: Record, row: int, agent: Agent[Car]) -> None:
        add_table = partial(self._alignments.add, owner=row)
        setup.configure(block, agent, self.engine.world.surface, add_table)

    def _impact_kernel(self) -> Callable[[Table, Bodies, Table, float], None]:
        return _apply_impacts

    def _kernel(self) -> Callable[..., int]:
        return partial(_step, self._alignments.table)

    def internals(self, row: int) -> dict[str, Any]:
        block, lane = self._block_and_lane(row)
        return super().internals(row) | {
            "susp_rate": tuple(block["chassis"]["motion"]["now"][TRAVEL_RATE:, lane].tolist()),
            "body_contact_force": float(block["hull"]["normal_force"][lane]),
        }


@kernel
def _step(
    alignments: Floats,
    blocks: Table,
    bodies: Bodies,
    flat_bodies: Floats,
    tirs: Table,
    grounds: Table,
    data: Floats,
    stages: Floats,
    dt: float,
    substeps: int,
) -> int:
    """One step of every car. With no substeps, spins up the wheels and fills the body table."""
    ground = grounds[0]
    diverged = 0
    for block in blocks:
        equations.update_frame(block.chassis, block.count)
        for i in range(block.count):
            if not bodies[block.body_row[i]].diverged:
                wheels.read_inputs(block, i, bodies[block.body_row[i]], dt)
                _read_friction(block, i, bodies[block.body_row[i]], ground, data)
                put(block.chassis.force_w, 0, i, vector(bodies[block.body_row[i]].force_w))
                hull.find_near_points(block, i, ground, data, dt)
        if substeps == 0:
            _read_ground(block, alignments, ground, data, 0.0)
            equations.update_contacts(block, block.count)
            wheels.start_rolling(block, block.chassis.velocity[0])
            _substep(block, tirs, STANDSTILL, dt)
        for _ in range(substeps):
            _read_ground(block, alignments, ground, data, dt / substeps)
            _substep(block, tirs, stages, dt / substeps)
        equations.normalise_attitude(block.chassis, block.count)
        for i in range(block.count):
            body = bodies[block.body_row[i]]
            if body.diverged:
                continue
            if readout.is_sound(block, i, equations.VELOCITY_W, equations.STATES - 1):
                _write_motion(block, i, body)
                wheels.write_wheels(block, i, body, dt if substeps else 0.0)
            else:
                readout.write_diverged(body, flat_bodies[block.body_row[i]])
                diverged += 1
    return diverged


@kernel
def _apply_impacts(blocks: Table, bodies: Bodies, impacts: Table, dt: float) -> None:
    for block in blocks:
        for i in range(block.count):
            body, impact = bodies[block.body_row[i]], impacts[block.body_row[i]]
            if impact.is_due and not body.diverged:
                earlier = impact_accelerations(body)
                equations.apply_impact(block.chassis, i, impact)
                _write_motion(block, i, body)
                show_impact(body, impact, earlier, dt)


@subroutine
def _substep(block: Record, tirs: Table, stages: Floats, substep_s: float) -> None:
    chassis, count = block.chassis, block.count
    wheels.begin_substep(block)
    for stage in range(len(stages)):
        equations.update_contacts(block, count)
        tire.update_grip(block.tires, count)
        wheels.update_forces(block, tirs, substep_s)
        equations.update_struts(chassis, count)
        equations.sum_loads(block, count)
        for i in range(count):
            if block.hull.any_near[i]:
                hull.add_loads(block, i)
        equations.update_motion_rates(chassis, count)
        wheels.advance_all(block, stages[stage, 0] * substep_s, stages[stage, 1] * substep_s)
        equations.update_frame(chassis, count)


@inlined
def _read_friction(block: Record, i: int, body: Body, ground: Record, data: Floats) -> None:
    for w in range(4):
        hub_w = equations.point_w(block.chassis, i, equations.hub(block.chassis, w, i))
        block.tires.road_mu[w, i] = friction_under(block.planes, w, i, ground, data, body, hub_w)


@subroutine
def _read_ground(
    block: Record, alignments: Floats, ground: Record, data: Floats, substep_s: float
) -> None:
    """What is held for a substep: the plane under each wheel, and how the wheel stands on it."""
    chassis = block.chassis
    for i in range(block.count):
        forward, driven = get(chassis.axes_w, 0, i), chassis.motion.now[equations.DRIVEN, i]
        for w in range(4):
            centre = equations.hub(chassis, w, i)
            centre_w = equations.point_w(chassis, i, centre)
            smooth = gap_under(block.planes, w, i, ground, data, centre_w)
            gap, normal_w = roughened(
                ground, data, smooth, centre_w, forward, w % 2, driven + centre[0]
            )
            put(chassis.normal_w, 3 * w, i, normal_w)
            chassis.level_w[w, i] = dot(normal_w, centre_w) - gap
            _align(block, w, i, alignments)
        pull = chassis.fx[0, i] + chassis.fx[1, i] + chassis.fx[2, i] + chassis.fx[3, i]
        chassis.jacking[i] = chassis.anti[0 if pull < 0 else 1, i]
        if block.hull.any_near[i]:
            hull.begin_substep(block, i, ground, data, substep_s)


@inlined
def _align(block: Record, w: int, i: int, alignments: Floats) -> None:
    """Sets a wheel's toe and camber. The tables are the left wheel's; the right one mirrors it."""
    chassis, steer = block.chassis, block.steering
    camber, start = 0.0, int(chassis.tables[w // 2, i])
    if start >= 0:
        side = -1.0 if w % 2 else 1.0
        rows, columns = linkage.TRAVEL_NODES, linkage.STEER_NODES
        travel, angle = chassis.motion.now[TRAVEL + w, i], side * steer.wheel_angle[w, i]
        row = on_grid(travel / linkage.TRAVEL_STEP + rows // 2, rows)
        column = on_grid(angle / linkage.STEER_STEP + columns // 2, columns)
        steering.set_toe(steer, w, i, side * bilinear(alignments, start, columns, row, column))
        camber = side * bilinear(alignments, start + rows * columns, columns, row, column)
    if chassis.camber_per_lean[w // 2, i]:
        x, y, z = to_local(chassis.axes_w, i, get(chassis.normal_w, 3 * w, i))
        lean = atan((y * steer.cos[w, i] - x * steer.sin[w, i]) / max(abs(z), 1e-9))
        camber += chassis.camber_per_lean[w // 2, i] * lean
    tire.set_camber(block.tires, w, i, camber)


@inlined
def _climb(forward: Vector, normal: Vector) -> float:
    """The rise of the car's direction, laid into a plane."""
    along = flattened(forward, normal)
    return along[2] / sqrt(dot(along, along) + 1e-18)


@subroutine
def _write_motion(block: Record, i: int, body: Body) -> None:
    """Writes the motion of the body's point that is the whole car's centre of gravity at rest."""
    chassis, now, axes = block.chassis, block.chassis.motion.now, block.chassis.axes_w
    cg = get(chassis.car_cg, 0, i)
    cg_w = equations.point_w(chassis, i, cg)
    readout.write_pose(body, cg_w, get(axes, 0, i), get(axes, 3, i), get(axes, 6, i))
    spin, spin_rate = get(now, SPIN, i), get(chassis.motion.rate, SPIN, i)
    accel = moved(get(chassis.felt_accel, 0, i), -GRAVITY, to_local(axes, i, (0.0, 0.0, 1.0)))
    accel = plus(accel, plus(cross(spin_rate, cg), cross(spin, cross(spin, cg))))
    readout.write_rates(body, equations.velocity_of(chassis, i, cg), spin, accel, spin_rate)
    body.road_climb = 0.0
    for w in range(4):
        body.road_climb += _climb(get(axes, 0, i), get(chassis.normal_w, 3 * w, i)) / 4
        body.joint_angle[6 + w] = travel = now[TRAVEL + w, i]
        body.joint_rate[6 + w] = now[TRAVEL_RATE + w, i]
        # As in VDSim, L5 counts from rest, and the others from the spring's free length.
        at_rest = 0.0 if block.hull.solid[i] else chassis.preload[w, i] / chassis.spring[w, i]
        body.susp[w] = at_rest + travel

"""What the cars of every level share: a block's steering, driveline and tires, as one part.

A block's `chassis` has the rows `fx` and `fy`: the tire forces along and across the car, in the
road's plane.
"""

from math import atan2, hypot

from vdsim_ros.agents.car.dynamics import driveline, steering
from vdsim_ros.agents.car.lanes import LATERAL, advance
from vdsim_ros.agents.car.tires import tire
from vdsim_ros.core.bodies import Body, Floats, Record, Table
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import atan
from vdsim_ros.core.state import CREEP_SPEED

# Below this, the direction of a wheel's motion is only rounding.
_AT_REST_SPEED = 1e-3


@subroutine
def read_inputs(block: Record, i: int, body: Body, dt: float) -> None:
    """Holds the driver's inputs for the step."""
    if not body.actuated:
        body.steer_applied = body.steer_in
        body.throttle_applied, body.brake_applied = body.throttle_in, body.brake_in
    driveline.apply_pedals(block.driveline, i, body)
    steering.steer(block.steering, i, body.steer_applied)
    for w in range(2):
        angle = block.steering.wheel_angle[w, i]
        body.joint_rate[4 + w] = (angle - body.joint_angle[4 + w]) / dt
        body.joint_angle[4 + w] = angle


@subroutine
def start_rolling(block: Record, speed: Floats) -> None:
    """Spins the wheels up to each car's speed, once their loads are known."""
    tire.update_slow_parts(block.tires, block.count)
    spin = block.driveline.spin
    for w in range(4):
        for i in range(block.count):
            spin.now[w, i] = spin.start[w, i] = speed[i] / block.tires.radius[w, i]


@inlined
def begin_substep(block: Record) -> None:
    """Updates what the tires and the brakes hold for a substep."""
    tire.update_slow_parts(block.tires, block.count)
    driveline.update_friction(block.driveline, block.tires, block.count)


@inlined
def set_contact_velocity(block: Record, w: int, i: int, along: float, across: float) -> None:
    """Gives a tire its contact point's velocity, from that along and across the car."""
    tires, c, s = block.tires, block.steering.cos[w, i], block.steering.sin[w, i]
    tires.vx[w, i] = along * c + across * s
    tires.vy[w, i] = across * c - along * s
    tires.rim_speed[w, i] = block.driveline.spin.now[w, i] * tires.radius[w, i]


@subroutine
def update_forces(block: Record, tirs: Table, substep_s: float) -> None:
    """One stage of the tires and the wheel spins, and the forces on the chassis."""
    tires, count = block.tires, block.count
    tire.update_forces(tires, tirs, count)
    driveline.update_spin_rates(block.driveline, tires, count, substep_s)
    for w in range(4):
        for i in range(count):
            c, s = block.steering.cos[w, i], block.steering.sin[w, i]
            along, across = tires.force[w, i], tires.force[LATERAL + w, i]
            block.chassis.fx[w, i] = along * c - across * s
            block.chassis.fy[w, i] = along * s + across * c


@subroutine
def advance_all(block: Record, weight_s: float, reach_s: float) -> None:
    """Ends an integrator's stage, for the chassis, the wheel spins and the tires."""
    advance(block.chassis.motion, block.count, weight_s, reach_s)
    advance(block.driveline.spin, block.count, weight_s, reach_s)
    advance(block.tires.deflection, block.count, weight_s, reach_s)


@subroutine
def write_wheels(block: Record, i: int, body: Body, dt: float) -> None:
    """Writes the wheels' spins, slips and forces into the car's row of the body table."""
    tires = block.tires
    for w in range(4):
        spin = block.driveline.spin.now[w, i]
        body.joint_angle[w] += dt * (body.joint_rate[w] + spin) / 2
        body.wheel_spin[w] = body.joint_rate[w] = spin
        body.Fz[w] = tires.load[w, i]
        body.Fx[w] = block.chassis.fx[w, i]
        body.Fy[w] = block.chassis.fy[w, i]
        vx, vy = tires.vx[w, i], tires.vy[w, i]
        body.slip_ratio[w] = (tires.rim_speed[w, i] - vx) / max(abs(vx), CREEP_SPEED)
        if vx > _AT_REST_SPEED:
            body.slip_angle[w] = atan(vy / vx)
        else:
            body.slip_angle[w] = atan2(vy, vx) if hypot(vx, vy) > _AT_REST_SPEED else 0.0
    mu = tires.road_mu
    body.road_mu = (mu[0, i] + mu[1, i] + mu[2, i] + mu[3, i]) / 4
    body.wheel_radius = tires.free_radius[0, i]
    body.rack_torque = (tires.moment[0, i] + tires.moment[1, i]) / block.steering.ratio[i]

"""Level K: a bicycle whose wheels roll without slip. The forces along the car set its speed.

After an impact it skids, until friction has ended the side slip of both axles.
"""

from math import cos, sin, tan

from vdsim_ros.agents.car.dynamics.planar.equations import COS, SIN, VX, VY, YAW_RATE, X, Y
from vdsim_ros.core.bodies import Record
from vdsim_ros.core.jit import subroutine
from vdsim_ros.core.math.trig import clamp
from vdsim_ros.core.math.vectors import dot, minus, moved, plus, times

# K has no tires, and ignores the road's friction.
_SKID_FRICTION = 1.0
_SKID_SWEEPS = 8


@subroutine
def advance(block: Record, i: int, substep_s: float) -> None:
    """Moves one car by a substep, along an exact arc. A substep of 0 only fills its outputs."""
    chassis, line, tires = block.chassis, block.driveline, block.tires
    now, radius, behind = chassis.motion.now, tires.free_radius[0, i], -chassis.wheel_x[2, i]
    speed, c, s = now[VX, i], now[COS, i], now[SIN, i]
    curvature = tan(block.steering.angle[i]) / (chassis.wheel_x[0, i] + behind)

    mass, friction = chassis.mass[i], (line.brake_torque[i] + line.handbrake_torque[i]) / radius
    for w in range(4):
        tires.load[w, i] = chassis.corner_mass[w // 2, i] * chassis.gravity[2, i]
        mass += (line.wheel_inertia[w, i] + 2 * line.engaged_inertia[w // 2, i]) / radius**2
        friction += line.rolling_resistance[w, i] * tires.load[w, i]
    force = (line.drive_torque[0, i] + line.drive_torque[1, i]) / radius
    force += chassis.mass[i] * (chassis.applied_accel[0, i] * c + chassis.applied_accel[1, i] * s)
    force -= chassis.drag[i] * speed * abs(speed)
    stopping = force + mass * speed / max(substep_s, 1e-9)
    accel = (force - clamp(stopping, -friction, friction)) / mass
    for w in range(4):
        line.spin.now[w, i] = (speed + accel * substep_s) / radius / block.steering.cos[w, i]
    if chassis.is_skidding[i]:
        _skid(chassis, i, block.steering.angle[i], accel, substep_s)
        return

    distance = (speed + accel * substep_s / 2) * substep_s
    half_turn = distance * curvature / 2
    half_c, half_s = cos(half_turn), sin(half_turn)
    # The rear axle moves along the chord, and the centre of gravity swings about it.
    ahead = distance * half_s / half_turn if half_turn else distance
    aside = 2 * behind * half_s
    mid_c, mid_s = c * half_c - s * half_s, s * half_c + c * half_s
    now[X, i] += ahead * mid_c - aside * mid_s
    now[Y, i] += ahead * mid_s + aside * mid_c
    now[COS, i], now[SIN, i] = mid_c * half_c - mid_s * half_s, mid_s * half_c + mid_c * half_s
    now[VX, i] = speed = speed + accel * substep_s
    now[YAW_RATE, i] = yaw_rate = speed * curvature
    now[VY, i] = behind * yaw_rate

    chassis.motion.rate[YAW_RATE, i] = accel * curvature
    chassis.ax[i] = accel - behind * yaw_rate**2
    chassis.ay[i] = speed * yaw_rate + behind * accel * curvature


@subroutine
def _skid(chassis: Record, i: int, steer: float, accel: float, substep_s: float) -> None:
    """Moves it as a free body, on which each axle's friction acts across its wheels."""
    now, mass, inertia = chassis.motion.now, chassis.mass[i], chassis.yaw_inertia[i]
    before = (now[VX, i], now[VY, i], now[YAW_RATE, i])
    speeds = (before[0] + accel * substep_s, before[1], before[2])
    front = (-sin(steer), cos(steer), chassis.wheel_x[0, i] * cos(steer))
    loads, impulses, skids = (front, (0.0, 1.0, chassis.wheel_x[2, i])), (0.0, 0.0), (False, False)
    for sweep in range(2 * _SKID_SWEEPS):
        axle = sweep % 2
        load, weight = loads[axle], 2 * chassis.corner_mass[axle, i] * chassis.gravity[2, i]
        response = (load[0] / mass, load[1] / mass, load[2] / inertia)
        wanted = impulses[0] - dot(load, speeds) / dot(load, response)
        most = _SKID_FRICTION * weight * substep_s
        impulse = clamp(wanted, -most, most)
        speeds = moved(speeds, impulse - impulses[0], response)
        # The other axle is next.
        impulses, skids = (impulses[1], impulse), (skids[1], impulse != wanted)
    chassis.is_skidding[i] = skids[0] or skids[1]
    rates = times(1 / substep_s, minus(speeds, before))
    chassis.ax[i], chassis.ay[i], chassis.motion.rate[YAW_RATE, i] = rates
    ahead, aside, turn = times(0.5 * substep_s, plus(before, speeds))
    c, s, turn_c, turn_s = now[COS, i], now[SIN, i], cos(turn), sin(turn)
    now[X, i] += ahead * c - aside * s
    now[Y, i] += ahead * s + aside * c
    now[COS, i], now[SIN, i] = c * turn_c - s * turn_s, s * turn_c + c * turn_s
    now[VX, i] = speeds[0] * turn_c + speeds[1] * turn_s
    now[VY, i], now[YAW_RATE, i] = speeds[1] * turn_c - speeds[0] * turn_s, speeds[2]

"""A combined-slip tire on bristles, for any chassis. See docs/tire-model.md.

The chassis writes `road_mu` for a step, and calls `update_grip` after it writes `load`. At each
stage it writes `vx`, `vy` and `rim_speed`, calls `update_forces`, and reads `force` and `moment`.
"""

from math import sin, sqrt

from vdsim_ros.agents.car.lanes import FLAG, LATERAL, integrated, lane_record
from vdsim_ros.agents.car.tires.backends import TINY, slip_per_thrust, update_steady_forces
from vdsim_ros.core.bodies import Record, Table
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.trig import atan, clamp
from vdsim_ros.core.state import CREEP_SPEED
from vdsim_ros.scene.vdsim.tires import MIN_LOAD_FACTOR

# The speed at which a relaxing tire has lost half of the damping that steadies it at rest [m/s].
_DAMPED_SPEED = 2.0
# The camber thrust acts this many trails ahead of the patch's centre.
_CAMBER_LEAD = 0.25

TIRES = lane_record(
    # Whether any car of the block needs these passes
    any_other_backend=FLAG,
    any_relaxing=FLAG,
    any_changing_radius=FLAG,
    # Parameters
    backend=4,
    tir_row=4,
    B=8,
    C=8,
    E=8,
    cornering_stiffness=4,
    peak_per_load=8,
    peak_slip=8,  # where the force peaks, times B C
    stiffness=8,  # N/m
    rest_damping=8,  # N s/m
    rolling_damping=8,
    nominal_load=4,
    load_sensitivity=4,
    coupling=4,  # 1 where the friction ellipse holds, else 0
    trail=4,
    trail_falloff=4,
    camber_gain=4,  # thrust per radian, as a share of the peak force
    crown_radius=4,
    free_radius=4,
    reff_b=4,
    reff_d=4,  # m
    reff_f=4,  # m
    # Inputs; velocities are the contact point's, in wheel axes
    load=4,
    road_mu=4,
    vx=4,
    vy=4,
    rim_speed=4,
    camber=4,  # positive leans the top to the left
    # State
    deflection=integrated(8),
    # Work
    radius=4,
    damping=8,
    camber_slip=4,
    peak=8,
    slip_at_peak=8,
    slip_speed=8,
    combined_speed=8,
    curve=8,  # the Magic Formula, evaluated from the inside out
    steady=8,
    offset=8,  # the force at no slip
    residual_moment=4,
    # Outputs, in wheel axes
    force=8,
    moment=4,
    overturning_arm=4,
)


@subroutine
def update_slow_parts(tires: Record, count: int) -> None:
    """Updates what is held for a substep: the rolling radius, and a relaxing tire's damping."""
    if tires.any_changing_radius:
        for w in range(4):
            for i in range(count):
                load = tires.load[w, i] / tires.nominal_load[w, i]
                loss = tires.reff_d[w, i] * atan(tires.reff_b[w, i] * load)
                loss += tires.reff_f[w, i] * load
                free_radius = tires.free_radius[w, i]
                tires.radius[w, i] = max(free_radius - loss, free_radius / 2)
    if tires.any_relaxing:
        for row in range(8):
            for i in range(count):
                pace = tires.vx[row % LATERAL, i] / _DAMPED_SPEED
                extra = tires.rest_damping[row, i] - tires.rolling_damping[row, i]
                tires.damping[row, i] = tires.rolling_damping[row, i] + extra / (1.0 + pace * pace)


@inlined
def set_camber(tires: Record, w: int, i: int, camber: float) -> None:
    """Camber acts as a slip angle, so its thrust builds up and saturates with the tire's force."""
    tires.camber[w, i] = camber
    if tires.camber_gain[w, i]:
        share = tires.camber_gain[w, i] * camber
        tires.camber_slip[w, i] = share * slip_per_thrust(tires, w, i)
        thrust = share * tires.peak[LATERAL + w, i]
        tires.residual_moment[w, i] = (1.0 + _CAMBER_LEAD) * tires.trail[w, i] * thrust
    if tires.crown_radius[w, i]:
        tires.overturning_arm[w, i] = tires.crown_radius[w, i] * sin(camber)


@subroutine
def update_grip(tires: Record, count: int) -> None:
    """Updates the peak forces to the present loads."""
    for w in range(4):
        for i in range(count):
            load = tires.load[w, i]
            factor = 1.0 - tires.load_sensitivity[w, i] * (load / tires.nominal_load[w, i] - 1.0)
            grip = tires.road_mu[w, i] * max(factor, MIN_LOAD_FACTOR) * load
            tires.peak[w, i] = grip * tires.peak_per_load[w, i]
            tires.peak[LATERAL + w, i] = grip * tires.peak_per_load[LATERAL + w, i]


@subroutine
def update_forces(tires: Record, tirs: Table, count: int) -> None:
    """Updates the forces, the aligning moments and the bristles' rates.

    Short passes keep each loop's dependency chain short enough for the processor to overlap.
    """
    update_steady_forces(tires, tirs, count)
    _bristles(tires, count)
    _limit(tires, count)
    if tires.any_other_backend:
        for row in range(8):
            for i in range(count):
                if tires.offset[row, i]:
                    tires.force[row, i] += tires.offset[row, i]


@subroutine
def _bristles(tires: Record, count: int) -> None:
    """Solves the LuGre equations for the force, which appears on both of their sides.

    force = stiffness z + damping dz/dt, and dz/dt = slip_speed - force * combined_speed / steady.
    Solved this way, z relaxes no faster than stiffness / damping, however hard the tire slides.
    """
    for row in range(8):
        for i in range(count):
            peak, damping, steady = tires.peak[row, i], tires.damping[row, i], tires.steady[row, i]
            spring = tires.stiffness[row, i] * tires.deflection.now[row, i]
            stuck = spring + damping * tires.slip_speed[row, i]
            force = stuck * steady / (steady + damping * tires.combined_speed[row, i])
            tires.force[row, i] = clamp(force, -peak, peak)


@subroutine
def _limit(tires: Record, count: int) -> None:
    """Keeps the force inside the friction ellipse, and lets the bristles follow it."""
    z = tires.deflection
    for x in range(4):
        y = LATERAL + x
        for i in range(count):
            use_x = tires.force[x, i] / (tires.peak[x, i] + TINY)
            use_y = tires.force[y, i] / (tires.peak[y, i] + TINY)
            scale = 1.0 / sqrt(max(tires.coupling[x, i] * (use_x * use_x + use_y * use_y), 1.0))
            tires.force[x, i] = fx = scale * tires.force[x, i]
            tires.force[y, i] = fy = scale * tires.force[y, i]
            z.rate[x, i] = (fx - tires.stiffness[x, i] * z.now[x, i]) / tires.damping[x, i]
            z.rate[y, i] = (fy - tires.stiffness[y, i] * z.now[y, i]) / tires.damping[y, i]
    for w in range(4):
        for i in range(count):
            # The trail lies behind the direction of travel, and fades as the tire slides.
            vx, sideways = tires.vx[w, i], tires.vy[w, i] / tires.trail_falloff[w, i]
            reach = vx / sqrt(vx * vx + sideways * sideways + CREEP_SPEED * CREEP_SPEED)
            trailing = tires.force[LATERAL + w, i] * tires.trail[w, i]
            tires.moment[w, i] = (tires.residual_moment[w, i] - trailing) * reach

"""The steady force of each kind of tire: `mf96`, `linear` and `mf2002`.

A backend gives it as `slip_speed * steady / combined_speed`. `mf2002` follows the equations of the
Magic Formula 5.2 and keeps their symbols: B, C, D, E, and the shifts SH and SV.
"""

from math import copysign, cos, exp, hypot, pi, sin, sqrt, tan

from vdsim_ros.agents.car.lanes import LATERAL
from vdsim_ros.core.bodies import Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math import trig
from vdsim_ros.core.math.trig import atan, clamp
from vdsim_ros.formats.tir import DEFAULTS

BACKENDS = ("mf96", "linear", "mf2002")
_LINEAR, _MF2002 = BACKENDS.index("linear"), BACKENDS.index("mf2002")
# `side` is 1 for a left tire's coefficients. The ranges are those of formats/tir.py.
TIR = record_of_floats(**dict.fromkeys(DEFAULTS, 1), combined=1, side=1)
# Grip falls past its peak only at a real sliding speed, so a parked tire keeps all of it.
_SLIDING_SPEED = 1.0
TINY = 1e-12


@inlined
def update_steady_forces(tires: Record, tirs: Table, count: int) -> None:
    """Runs the vectorised `mf96` passes on every lane, and overwrites those of other backends."""
    _mf96_slips(tires, count)
    _mf96_forces(tires, count)
    if tires.any_other_backend:
        for w in range(4):
            for i in range(count):
                if tires.backend[w, i] == _LINEAR:
                    _linear(tires, w, i)
                elif tires.backend[w, i] == _MF2002:
                    _mf2002(tires, w, i, tirs[int(tires.tir_row[w, i])])


@inlined
def slip_per_thrust(tires: Record, w: int, i: int) -> float:
    """The slip angle at which the curve's first slope would reach the peak side force."""
    y, is_linear = LATERAL + w, tires.backend[w, i] == _LINEAR
    return float(tires.slip_at_peak[y, i] if is_linear else 1 / (tires.B[y, i] * tires.C[y, i]))


@subroutine
def _mf96_slips(tires: Record, count: int) -> None:
    """For each axis, the pure slip that loads it as much as the combined slip does."""
    for x in range(4):
        y = LATERAL + x
        for i in range(count):
            gain_x = tires.B[x, i] * tires.C[x, i]
            gain_y = tires.B[y, i] * tires.C[y, i]
            slip_x = tires.rim_speed[x, i] - tires.vx[x, i]
            slip_y = tires.camber_slip[x, i] * abs(tires.vx[x, i]) - tires.vy[x, i]
            tires.slip_speed[x, i], tires.slip_speed[y, i] = slip_x, slip_y
            square_x = (gain_x * slip_x) * (gain_x * slip_x) + TINY * TINY
            square_y = (gain_y * slip_y) * (gain_y * slip_y) + TINY * TINY
            tires.combined_speed[x, i] = all_x = sqrt(square_x + tires.coupling[x, i] * square_y)
            tires.combined_speed[y, i] = all_y = sqrt(square_y + tires.coupling[x, i] * square_x)
            per_rolling = 1.0 / max(abs(tires.vx[x, i]), TINY * TINY)
            per_sliding = min(per_rolling, 1.0 / _SLIDING_SPEED)
            limit_x = max(tires.peak_slip[x, i], all_x * per_sliding)
            limit_y = max(tires.peak_slip[y, i], all_y * per_sliding)
            tires.curve[x, i] = min(all_x * per_rolling, limit_x) / gain_x
            tires.curve[y, i] = min(all_y * per_rolling, limit_y) / gain_y
    for row in range(LATERAL, 8):
        for i in range(count):
            tires.curve[row, i] = atan(tires.curve[row, i])


@subroutine
def _mf96_forces(tires: Record, count: int) -> None:
    """Turns slip ratios and slip angles into steady forces, times B C."""
    for row in range(8):
        for i in range(count):
            stiff = tires.B[row, i] * tires.curve[row, i]
            tires.curve[row, i] = stiff - tires.E[row, i] * (stiff - atan(stiff))
    for row in range(8):
        for i in range(count):
            tires.curve[row, i] = tires.C[row, i] * atan(tires.curve[row, i])
    for row in range(8):
        for i in range(count):
            most = tires.B[row, i] * tires.C[row, i] * tires.peak[row, i]
            tires.steady[row, i] = most * max(trig.sin(tires.curve[row, i]), 0.0)


@inlined
def _reference_speed(tires: Record, w: int, i: int, slip_x: float, slip_y: float) -> float:
    """What slip speeds are divided by. Near rest, it keeps the slips from passing their peaks."""
    ratio_at_peak = clamp(tires.slip_at_peak[w, i], 0.01, 1.0)
    angle_at_peak = clamp(tires.slip_at_peak[LATERAL + w, i], 0.01, 1.0)
    at_peak = hypot(slip_x / ratio_at_peak, slip_y / angle_at_peak)
    return float(max(abs(tires.vx[w, i]), min(at_peak, _SLIDING_SPEED)))


@inlined
def _off_zero(speed: float) -> float:
    return copysign(max(abs(speed), TINY), speed)


@subroutine
def _linear(tires: Record, w: int, i: int) -> None:
    """A force proportional to slip, up to the friction ellipse."""
    y = LATERAL + w
    peak_x, peak_y = tires.peak[w, i], tires.peak[y, i]
    tires.slip_at_peak[y, i] = peak_y / tires.cornering_stiffness[w, i]
    slip_x, slip_y = max(abs(tires.slip_speed[w, i]), TINY), max(abs(tires.slip_speed[y, i]), TINY)
    speed = _reference_speed(tires, w, i, slip_x, slip_y)
    use_x = slip_x / speed / tires.slip_at_peak[w, i]
    use_y = atan(slip_y / speed) / (tires.slip_at_peak[y, i] + TINY)
    coupling = tires.coupling[w, i]
    tires.steady[w, i] = peak_x * use_x / max(hypot(use_x, coupling * use_y), 1.0)
    tires.steady[y, i] = peak_y * use_y / max(hypot(use_y, coupling * use_x), 1.0)
    tires.combined_speed[w, i], tires.combined_speed[y, i] = slip_x, slip_y


@inlined
def _angle(b: float, c: float, e: float, slip: float) -> float:
    """The argument of the formula's sine or cosine."""
    stiff = b * slip
    return c * atan(stiff - min(e, 1.0) * (stiff - atan(stiff)))


@inlined
def _cos_atan(x: float) -> float:
    return 1.0 / sqrt(1.0 + x * x)


@inlined
def _weight(b: float, c: float, e: float, slip: float, shift: float) -> float:
    """The share of one axis's force that slip on the other leaves."""
    return max(cos(_angle(b, c, e, slip + shift)) / cos(_angle(b, c, e, shift)), 0.0)


@inlined
def _with_slip(angle: float, as_angle: float) -> float:
    """The slip angle that stands for this one and a slip ratio together."""
    return atan(hypot(tan(angle), as_angle))


@subroutine
def _mf2002(tires: Record, w: int, i: int, p: Record) -> None:
    """Works in the file's ISO axes. A tire on the other side of the car is its mirror image."""
    y = LATERAL + w
    if not tires.load[w, i] * tires.road_mu[w, i] > TINY:
        tires.steady[w, i] = tires.steady[y, i] = tires.offset[w, i] = tires.offset[y, i] = 0.0
        tires.residual_moment[w, i] = 0.0
        return
    side = -p.side if w % 2 else p.side
    fz, fz0 = min(tires.load[w, i], p.FZMAX), p.FNOMIN * p.LFZO
    dfz = fz / fz0 - 1.0
    gamma = clamp(-side * tires.camber[w, i], p.CAMMIN, p.CAMMAX)
    gamma_x, gamma_y, gamma_z = gamma * p.LGAX, gamma * p.LGAY, gamma * p.LGAZ
    mu_x, mu_y = p.LMUX * tires.road_mu[w, i], p.LMUY * tires.road_mu[w, i]

    # The shifts act through the rolling speed, so a parked tire has none.
    vx = tires.vx[w, i]
    shift_x = (p.PHX1 + p.PHX2 * dfz) * p.LHX
    shift_y = (p.PHY1 + p.PHY2 * dfz) * p.LHY + p.PHY3 * gamma_y
    slip_x = _off_zero(tires.rim_speed[w, i] - vx + shift_x * abs(vx))
    slip_y = _off_zero(side * tires.vy[w, i] + shift_y * abs(vx))
    speed = _reference_speed(tires, w, i, slip_x, slip_y)
    kappa, alpha = (tires.rim_speed[w, i] - vx) / speed, atan(side * tires.vy[w, i] / speed)
    kappa_x, alpha_y = slip_x / speed, atan(slip_y / speed)

    # Pure slip
    c_x = p.PCX1 * p.LCX
    d_x = _off_zero((p.PDX1 + p.PDX2 * dfz) * (1.0 - p.PDX3 * gamma_x**2) * mu_x * fz)
    e_x = (p.PEX1 + p.PEX2 * dfz + p.PEX3 * dfz**2) * (1.0 - p.PEX4 * copysign(1.0, kappa_x))
    k_x = fz * (p.PKX1 + p.PKX2 * dfz) * exp(p.PKX3 * dfz) * p.LKX
    b_x = k_x / (c_x * d_x)
    fx = d_x * sin(_angle(b_x, c_x, e_x * p.LEX, kappa_x))
    sv_x = fz * (p.PVX1 + p.PVX2 * dfz) * p.LVX * mu_x

    c_y = p.PCY1 * p.LCY
    d_y = _off_zero((p.PDY1 + p.PDY2 * dfz) * (1.0 - p.PDY3 * gamma_y**2) * mu_y * fz)
    e_y = (p.PEY1 + p.PEY2 * dfz) * (1.0 - (p.PEY3 + p.PEY4 * gamma_y) * copysign(1.0, alpha_y))
    load = fz / (p.PKY2 * fz0)
    k_y = p.PKY1 * fz0 * 2 * load / (1.0 + load**2) * (1.0 - p.PKY3 * abs(gamma_y)) * p.LKY
    k_y = _off_zero(k_y)
    b_y = k_y / (c_y * d_y)
    fy = d_y * sin(_angle(b_y, c_y, e_y * p.LEY, alpha_y))
    sv_y = fz * ((p.PVY1 + p.PVY2 * dfz) * p.LVY + (p.PVY3 + p.PVY4 * dfz) * gamma_y) * mu_y

    # Combined slip
    g_x, g_y, sv_kappa = 1.0, 1.0, 0.0
    if p.combined:
        b = p.RBX1 * _cos_atan(p.RBX2 * kappa) * p.LXAL
        g_x = _weight(b, p.RCX1, p.REX1 + p.REX2 * dfz, alpha, p.RHX1)
        b = p.RBY1 * _cos_atan(p.RBY2 * (alpha - p.RBY3)) * p.LYKA
        g_y = _weight(b, p.RCY1, p.REY1 + p.REY2 * dfz, kappa, p.RHY1 + p.RHY2 * dfz)
        sv_kappa = d_y * (p.RVY1 + p.RVY2 * dfz + p.RVY3 * gamma) * _cos_atan(p.RVY4 * alpha)
        sv_kappa *= sin(p.RVY5 * atan(p.RVY6 * kappa)) * p.LVYKA

    # The aligning moment
    as_angle = p.combined * k_x / k_y * kappa
    alpha_t = alpha + p.QHZ1 + p.QHZ2 * dfz + (p.QHZ3 + p.QHZ4 * dfz) * gamma_z
    b_t = (p.QBZ1 + p.QBZ2 * dfz + p.QBZ3 * dfz**2) * p.LKY / mu_y
    b_t *= 1.0 + p.QBZ4 * gamma_z + p.QBZ5 * abs(gamma_z)
    d_t = fz * (p.QDZ1 + p.QDZ2 * dfz) * p.UNLOADED_RADIUS / fz0 * p.LTR
    d_t *= 1.0 + p.QDZ3 * gamma_z + p.QDZ4 * gamma_z**2
    e_t = p.QEZ1 + p.QEZ2 * dfz + p.QEZ3 * dfz**2
    e_t *= 1.0 + (p.QEZ4 + p.QEZ5 * gamma_z) * 2 / pi * atan(b_t * p.QCZ1 * alpha_t)
    trail = d_t * cos(_angle(b_t, p.QCZ1, e_t, _with_slip(alpha_t, as_angle))) * cos(alpha)
    b_r = p.QBZ9 * p.LKY / mu_y + p.QBZ10 * b_y * c_y
    d_r = (p.QDZ6 + p.QDZ7 * dfz) * p.LRES + (p.QDZ8 + p.QDZ9 * dfz) * gamma_z
    residual = fz * d_r * p.UNLOADED_RADIUS * mu_y * cos(alpha)
    residual *= _cos_atan(b_r * _with_slip(alpha + shift_y + sv_y / k_y, as_angle))
    arm = p.SSZ1 + p.SSZ2 * (g_y * (fy + sv_y) + sv_kappa) / fz0 + (p.SSZ3 + p.SSZ4 * dfz) * gamma
    residual += p.combined * arm * p.UNLOADED_RADIUS * p.LS * g_x * (fx + sv_x) * copysign(1.0, vx)

    # Above the largest load, the tire keeps that load's friction and the shape of its curves.
    overload = tires.load[w, i] / fz
    fx, fy, d_x, d_y = fx * overload, fy * overload, d_x * overload, d_y * overload
    offset_share = overload * min(abs(vx) / _SLIDING_SPEED, 1.0)
    tires.slip_speed[w, i], tires.slip_speed[y, i] = slip_x, -side * slip_y
    tires.combined_speed[w, i], tires.combined_speed[y, i] = abs(slip_x), abs(slip_y)
    tires.steady[w, i] = max(g_x * fx * copysign(1.0, slip_x), 0.0)
    tires.steady[y, i] = max(g_y * fy * copysign(1.0, -slip_y), 0.0)
    tires.offset[w, i] = offset_share * g_x * sv_x
    tires.offset[y, i] = offset_share * side * (g_y * sv_y + sv_kappa)
    tires.trail[w, i] = trail
    tires.residual_moment[w, i] = offset_share * side * (residual - trail * g_y * sv_y)
    tires.peak[w, i], tires.peak[y, i] = abs(d_x) * max(g_x, 1.0), abs(d_y) * max(g_y, 1.0)
    tires.slip_at_peak[w, i] = tires.peak_slip[w, i] / (abs(b_x) * c_x + TINY)
    tires.slip_at_peak[y, i] = tires.peak_slip[y, i] / (abs(b_y) * c_y)

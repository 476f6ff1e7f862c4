"""What contacts do to a car in one step, as every chassis takes it in and shows it."""

from vdsim_ros.core.bodies import Body, Record, record_of_floats
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.math.vectors import axes_of, into, moved, plus, store, vector
from vdsim_ros.core.state import Vector

# Changes of the centre of gravity's place and velocity, and of the body's attitude and spin.
# `accel_w` turns its acceleration at the step's end into the mean, which is zero against a wall.
IMPACT = record_of_floats(is_due=1, shift_w=3, turn_w=3, velocity_w=3, spin_w=3, accel_w=3)


@inlined
def impact_accelerations(body: Body) -> tuple[Vector, Vector]:
    """The linear and the angular one, of this step's impacts so far."""
    return vector(body.impact_accel_b), vector(body.impact_ang_accel_b)


@subroutine
def show_impact(body: Body, impact: Record, earlier: tuple[Vector, Vector], dt: float) -> None:
    """Adds the step's impacts to the accelerations that a chassis has just written."""
    axes = axes_of(body.base_rot_w)
    accel_w = moved(vector(impact.accel_w), 1 / dt, vector(impact.velocity_w))
    linear = plus(earlier[0], into(axes, accel_w))
    angular = moved(earlier[1], 1 / dt, into(axes, vector(impact.spin_w)))
    store(body.impact_accel_b, linear)
    store(body.impact_ang_accel_b, angular)
    body.ax, body.ay, body.az = plus((body.ax, body.ay, body.az), linear)
    store(body.ang_accel_b, plus(vector(body.ang_accel_b), angular))
    impact.is_due = 0.0

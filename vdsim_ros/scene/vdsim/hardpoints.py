"""The keys of a hardpoint file: one wheel's linkage, with z from the ground."""

from typing import Annotated

from vdsim_ros.formats.schema import NO_EFFECT, AtKeyError, OneOf, Point3, Positive, Schema, key

_WIDEST_M = 5.0
# The blocks that each type of linkage needs.
BLOCKS = {
    "macpherson": ("lca", "strut", "tie_rod"),
    "double_wishbone": ("lca", "uca", "tie_rod"),
    "trailing_arm": ("arm_pivot",),
    "five_link": ("links",),
}


class Wheel(Schema):
    """The wheel of a linkage, at rest."""

    center: Point3 = key(..., "m", "The wheel's centre.")
    spin_axis: Point3 = key((0.0, 1.0, 0.0), "1", "Its axis. A tilt gives toe and camber.")
    static_radius: Positive | None = key(None, "m", NO_EFFECT)

    def check_keys(self) -> None:
        x, y, z = map(abs, self.spin_axis)
        if y <= max(x, z):
            raise AtKeyError("spin_axis", "expected a direction along y, such as [0, 1, 0]")


class Wishbone(Schema):
    """A control arm with two pivots on the body, and a ball joint."""

    chassis_front: Point3 = key(..., "m", "The front pivot on the body.")
    chassis_rear: Point3 = key(..., "m", "The rear pivot on the body.")
    knuckle: Point3 = key(..., "m", "The ball joint on the knuckle.")


class Strut(Schema):
    """A MacPherson strut."""

    top: Point3 = key(..., "m", "The mount on the body, through which it slides.")
    bottom: Point3 = key(..., "m", "Where it is fixed to the knuckle.")


class TieRod(Schema):
    """The rod that holds a wheel's toe."""

    rack: Point3 = key(..., "m", "Its inner joint. On a front axle, the rack moves it along y.")
    knuckle: Point3 = key(..., "m", "Its joint on the knuckle.")


class SpringMount(Schema):
    """Where the spring and damper sit. It has no effect: rates are given at the wheel."""

    chassis: Point3 = key(..., "m", NO_EFFECT)
    lca: Point3 = key(..., "m", NO_EFFECT)


class ArmPivot(Schema):
    """The axis about which a trailing arm swings."""

    chassis_inboard: Point3 = key(..., "m", "The inner pivot on the body.")
    chassis_outboard: Point3 = key(..., "m", "The outer pivot on the body.")


class Link(Schema):
    """A rod between two ball joints."""

    chassis: Point3 = key(..., "m", "Its joint on the body.")
    knuckle: Point3 = key(..., "m", "Its joint on the knuckle.")


class Links(Schema):
    """The rods of a five-link suspension."""

    upper_fore: Link = key(..., "", "The upper front rod.")
    upper_aft: Link = key(..., "", "The upper rear rod.")
    lower_fore: Link = key(..., "", "The lower front rod.")
    lower_aft: Link = key(..., "", "The lower rear rod.")
    toe_link: Link = key(..., "", "The rod that holds the toe. At the front, the rack moves it.")


class Hardpoints(Schema):
    """One wheel's linkage, which gives toe and camber. The axle's other is its mirror image.

    Points are `[x, y, z]`, with y to the left and z up. Only their differences count.
    """

    type: Annotated[str, OneOf(*BLOCKS)] = key(..., "", "The kind of linkage.")
    side: Annotated[str, OneOf("left", "right")] = key("left", "", "The wheel that is described.")
    wheel: Wheel = key(..., "", "The wheel at rest.")
    lca: Wishbone | None = key(None, "", "The lower arm of `macpherson` and `double_wishbone`.")
    uca: Wishbone | None = key(None, "", "The upper arm of `double_wishbone`.")
    strut: Strut | None = key(None, "", "The strut of `macpherson`.")
    tie_rod: TieRod | None = key(None, "", "The tie rod of `macpherson` and `double_wishbone`.")
    spring_damper: SpringMount | None = key(None, "", NO_EFFECT)
    arm_pivot: ArmPivot | None = key(None, "", "The axis of `trailing_arm`.")
    links: Links | None = key(None, "", "The rods of `five_link`.")

    def check_keys(self) -> None:
        for block in BLOCKS[self.type]:
            if getattr(self, block) is None:
                raise AtKeyError(block, f"missing; a {self.type} linkage needs it")
        if (offset := abs(self.wheel.center[1])) > _WIDEST_M:
            raise AtKeyError("wheel.center", f"expected metres, found a y of {offset:g}")
        if (self.wheel.center[1] > 0) != (self.side == "left"):
            problem = f"y is positive to the left, so this is no {self.side} wheel; see 'side'"
            raise AtKeyError("wheel.center", problem)

"""The keys of a hardpoint file: one wheel's linkage, with z from the ground."""

from typing import Annotated

from pydantic import model_validator

from vdsim_ros.formats.schema import AtKeyError, OneOf, Point3, Positive, Schema

_WIDEST_M = 5.0
# The blocks that each type of linkage needs.
BLOCKS = {
    "macpherson": ("lca", "strut", "tie_rod"),
    "double_wishbone": ("lca", "uca", "tie_rod"),
    "trailing_arm": ("arm_pivot",),
    "five_link": ("links",),
}


class Wheel(Schema):
    """At rest. A tilted `spin_axis` gives static toe and camber."""

    center: Point3
    spin_axis: Point3 = (0.0, 1.0, 0.0)
    static_radius: Positive | None = None

    @model_validator(mode="after")
    def _points_sideways(self) -> "Wheel":
        x, y, z = map(abs, self.spin_axis)
        if y <= max(x, z):
            raise AtKeyError("spin_axis", "expected a direction along y, such as [0, 1, 0]")
        return self


class Wishbone(Schema):
    """Two pivots on the body, and a ball joint."""

    chassis_front: Point3
    chassis_rear: Point3
    knuckle: Point3


class Strut(Schema):
    """Slides through `top`, and is fixed to the knuckle at `bottom`."""

    top: Point3
    bottom: Point3


class TieRod(Schema):
    """On a front axle, the rack moves it along y."""

    rack: Point3
    knuckle: Point3


class SpringMount(Schema):
    """Where the spring and damper sit."""

    chassis: Point3
    lca: Point3


class ArmPivot(Schema):
    """The axis about which a trailing arm swings."""

    chassis_inboard: Point3
    chassis_outboard: Point3


class Link(Schema):
    """A rod between two ball joints."""

    chassis: Point3
    knuckle: Point3


class Links(Schema):
    """On a front axle, the rack moves `toe_link`."""

    upper_fore: Link
    upper_aft: Link
    lower_fore: Link
    lower_aft: Link
    toe_link: Link


class Hardpoints(Schema):
    """The other wheel of the axle is the mirror image."""

    type: Annotated[str, OneOf(*BLOCKS)]
    side: Annotated[str, OneOf("left", "right")] = "left"
    wheel: Wheel
    lca: Wishbone | None = None
    uca: Wishbone | None = None
    strut: Strut | None = None
    tie_rod: TieRod | None = None
    spring_damper: SpringMount | None = None
    arm_pivot: ArmPivot | None = None
    links: Links | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> "Hardpoints":
        for block in BLOCKS[self.type]:
            if getattr(self, block) is None:
                raise AtKeyError(block, f"missing; a {self.type} linkage needs it")
        if (offset := abs(self.wheel.center[1])) > _WIDEST_M:
            raise AtKeyError("wheel.center", f"expected metres, found a y of {offset:g}")
        if (self.wheel.center[1] > 0) != (self.side == "left"):
            problem = f"y is positive to the left, so this is no {self.side} wheel; see 'side'"
            raise AtKeyError("wheel.center", problem)
        return self

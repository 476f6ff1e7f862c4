"""The ground: its shape, its roughness and its friction."""

from dataclasses import dataclass
from typing import Annotated

from vdsim_ros.formats.height_map import HeightMap
from vdsim_ros.formats.schema import (
    ASCENDING,
    HUGE,
    AtKeyError,
    NotNegative,
    Number,
    OneOf,
    Pair,
    Positive,
    Schema,
    Text,
    Unsupported,
    at_least,
    bounded,
    key,
)

ISO_CLASSES = "ABCDEFGH"
# The lower edge of ISO 8608's band [cycles/m].
LONGEST_WAVE = 0.011
# The keys that each stunt ground reads.
STUNT_KEYS = {
    "ramp": ("x_start", "x_top", "height_m", "lip_m", "repeat_s"),
    "loop": ("center_x", "center_z", "radius_m", "rail_guide"),
    "banked": ("center_x", "center_z", "radius_m"),
}
_Waviness = Annotated[float, bounded(ge=0, le=10)]


class Stunt(Schema):
    """A ground for stunts, in place of the plane or the terrain.

    A `ramp` rises along x as a half cosine, is level for its lip, and ends in a wall down. K, L1
    and L2 cannot jump, and snap down it. A `loop` is the inside of a cylinder along y. It is the
    only ground, and takes L5 cars that spawn within half a radius of its lowest line. `banked` is a
    cone of height (distance − `radius_m`) tan(`bank`), with the scene's `bank`.
    """

    ground: Annotated[str, OneOf(*STUNT_KEYS)] | None = key(
        None, "", "The kind of stunt. Without it, the other keys have no effect."
    )
    x_start: Number = key(20.0, "m", "Where the ramp begins to rise.")
    x_top: Number = key(24.0, "m", "Where the ramp reaches its height.")
    height_m: NotNegative = key(0.6, "m", "The ramp's height.")
    lip_m: NotNegative = key(0.4, "m", "The length of the ramp's level top.")
    repeat_s: Annotated[float, bounded(ge=1, le=1e6)] | None = key(
        None, "s", "On a ramp, cars that drive themselves start again this often; never if absent."
    )
    center_x: Number = key(50.0, "m", "The x of the loop's or the cone's axis.")
    center_z: Number = key(15.0, "m", "The z of the loop's axis, but the y of the cone's.")
    radius_m: Annotated[float, bounded(ge=2, le=HUGE)] = key(
        10.0, "m", "The loop's radius, or the cone's at height 0."
    )
    rail_guide: Annotated[None, Unsupported("a guide rail", off=(False,))] = key(
        None, "", "Not supported: a guide rail is refused unless this is false."
    )

    def check_keys(self) -> None:
        if self.ground == "ramp" and self.x_top <= self.x_start:
            raise AtKeyError("x_top", f"expected more than x_start, {self.x_start:g}")


class Psd(Schema):
    """The spectrum Gd(n) of a road's height: one or two slopes, or a table."""

    type: Annotated[str, OneOf("analytic", "table")] = key(
        "analytic", "", "Slopes, or the table of `n` and `gd`."
    )
    gd_n0: Annotated[float, bounded(ge=0, le=10)] | None = key(
        None, "m^3", "Gd(n) = `gd_n0` (n / 0.1)^−`waviness`. Required unless it is a table."
    )
    waviness: _Waviness = key(2.0, "1", "The spectrum's falling slope, log-log.")
    n_break: NotNegative = key(0.0, "cycles/m", "Where the second slope begins; 0 for none.")
    waviness_high: _Waviness = key(2.0, "1", "The slope above `n_break`.")
    n: Annotated[tuple[Positive, ...], ASCENDING] = key(
        (), "cycles/m", "The table's rising spatial frequencies."
    )
    gd: tuple[Positive, ...] = key((), "m^3", "Gd at each `n`; log-log, and held at the ends.")
    n_max: Annotated[float, bounded(gt=LONGEST_WAVE, le=50)] | None = key(
        None, "cycles/m", "The band's upper edge; if absent, 4, or 10 for a table."
    )

    def check_keys(self) -> None:
        if self.type == "analytic" and self.gd_n0 is None:
            raise AtKeyError("gd_n0", "missing; a spectrum needs it, or 'type: table'")
        if self.type == "table" and (len(self.n) < 2 or len(self.gd) != len(self.n)):
            found = f"found {len(self.n)} and {len(self.gd)}"
            raise AtKeyError("gd", f"expected as many n as gd, and at least 2; {found}")


def iso_8608(road_class: int) -> Psd:
    """The spectrum at the middle of a roughness class; 0 is A."""
    return Psd(gd_n0=16e-6 * 4**road_class)


class Patch(Schema):
    """An area of another friction."""

    name: Text = key("", "", "Descriptive; has no effect.")
    polygon: Annotated[tuple[Pair[Number], ...], at_least(3)] = key(
        ..., "m", "The x and y of at least three corners."
    )
    mu: NotNegative = key(..., "1", "The friction inside it.")
    blend: NotNegative = key(0.0, "m", "It reaches `mu` smoothly, this far inside its edge.")

    def check_keys(self) -> None:
        (x0, y0), *others = self.polygon
        x1, y1 = max(others, key=lambda p: abs(p[0] - x0) + abs(p[1] - y0))
        if not any((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) for x, y in others):
            raise AtKeyError("polygon", "its points lie on one line")


@dataclass(frozen=True)
class Ground:
    """The shape is the stunt, else the terrain, else a plane `height` above the origin.

    Roughness lies on any shape. Friction is `mu`, or `mu_right` where y < `mu_boundary`, with the
    patches on top.
    """

    mu: float
    mu_right: float
    mu_boundary: float
    friction_patches: tuple[Patch, ...]
    height: float
    grade: float
    bank: float
    stunt: Stunt | None
    terrain: HeightMap | None
    rough_amp: float
    rough_wl: float
    rough_seed: int
    psd: Psd | None

    @property
    def shape(self) -> str:
        """`plane`, `terrain`, `ramp`, `loop` or `banked`."""
        return (self.stunt and self.stunt.ground) or ("terrain" if self.terrain else "plane")

    @property
    def is_level(self) -> bool:
        """Whether the ground is a level plane, apart from its roughness."""
        return self.shape == "plane" and not (self.grade or self.bank)

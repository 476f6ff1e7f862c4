"""The ground: its shape, its roughness and its friction."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, model_validator

from vdsim_ros.formats.height_map import HeightMap
from vdsim_ros.formats.schema import (
    ASCENDING,
    NO_BOOL,
    AtKeyError,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Schema,
    Text,
    Unsupported,
    at_least,
    bounded,
    sized,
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
_Waviness = Annotated[float, bounded(ge=0, le=10), NO_BOOL]


class Stunt(Schema):
    """A ramp along x, the inside of a loop, or a cone, whose `center_z` is its y."""

    ground: Annotated[str, OneOf(*STUNT_KEYS)] | None = None
    x_start: Number = 20.0
    x_top: Number = 24.0
    height_m: NotNegative = 0.6
    lip_m: NotNegative = 0.4
    # So often, the cars that drive themselves start again from their spawns.
    repeat_s: Annotated[Number, Field(ge=1, le=1e6)] | None = None
    center_x: Number = 50.0
    center_z: Number = 15.0
    radius_m: Annotated[Number, Field(ge=2)] = 10.0
    rail_guide: Annotated[None, Unsupported("a guide rail", off=(False,))] = None

    @model_validator(mode="after")
    def _rises(self) -> "Stunt":
        if self.ground == "ramp" and self.x_top <= self.x_start:
            raise AtKeyError("x_top", f"expected more than x_start, {self.x_start:g}")
        return self


class Psd(Schema):
    """The spectrum of a road's height [m^3] over n [cycles/m]: one or two slopes, or a table."""

    type: Annotated[str, OneOf("analytic", "table")] = "analytic"
    gd_n0: Annotated[float, bounded(ge=0, le=10), NO_BOOL] | None = None
    waviness: _Waviness = 2.0
    n_break: NotNegative = 0.0
    waviness_high: _Waviness = 2.0
    n: Annotated[tuple[Positive, ...], ASCENDING] = ()
    gd: tuple[Positive, ...] = ()
    n_max: Annotated[float, bounded(gt=LONGEST_WAVE, le=50), NO_BOOL] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> "Psd":
        if self.type == "analytic" and self.gd_n0 is None:
            raise AtKeyError("gd_n0", "missing; a spectrum needs it, or 'type: table'")
        if self.type == "table" and (len(self.n) < 2 or len(self.gd) != len(self.n)):
            found = f"found {len(self.n)} and {len(self.gd)}"
            raise AtKeyError("gd", f"expected as many n as gd, and at least 2; {found}")
        return self


def iso_8608(road_class: int) -> Psd:
    """The middle of a class; 0 is A."""
    return Psd(gd_n0=16e-6 * 4**road_class)


class Patch(Schema):
    """An area of another friction, which it reaches `blend` metres inside its edge."""

    name: Text = ""
    polygon: Annotated[tuple[Annotated[tuple[Number, ...], sized(2)], ...], at_least(3)]
    mu: NotNegative
    blend: NotNegative = 0.0

    @model_validator(mode="after")
    def _has_an_area(self) -> "Patch":
        (x0, y0), *others = self.polygon
        x1, y1 = max(others, key=lambda p: abs(p[0] - x0) + abs(p[1] - y0))
        if not any((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) for x, y in others):
            raise AtKeyError("polygon", "its points lie on one line")
        return self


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
        """Apart from its roughness."""
        return self.shape == "plane" and not (self.grade or self.bank)

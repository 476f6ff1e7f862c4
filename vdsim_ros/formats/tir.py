"""Tire property files (.tir) of the Magic Formula 5.2, also called PAC2002."""

import re
from math import copysign, inf, sqrt
from pathlib import Path
from typing import Annotated, Any

from pydantic import create_model

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import read_text
from vdsim_ros.formats.schema import (
    Number,
    OneOf,
    Positive,
    Schema,
    key,
    not_supported,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.yaml_file import scalar

_FACTORS = {"C": "shape", "MU": "friction", "E": "curvature", "K": "slip stiffness"}
_FACTORS |= {"H": "horizontal shift", "V": "vertical shift", "GA": "camber"}
# What each scaling factor scales.
_SCALES = {
    "LFZO": "the nominal load",
    **{f"L{k}{axis}": f"F{axis.lower()}'s {what}" for axis in "XY" for k, what in _FACTORS.items()},
    "LTR": "the pneumatic trail",
    "LRES": "the residual moment",
    "LGAZ": "Mz's camber",
    "LXAL": "the slip angle's effect on Fx",
    "LYKA": "the slip ratio's effect on Fy",
    "LVYKA": "the Fy that a slip ratio induces",
    "LS": "the lever of Fx in Mz",
}
# For each family of coefficients: what it fits, and what its members from the second on are for.
_FAMILIES = {
    "PDX": ("Fx's friction", "dfz", "camber^2"),
    "PEX": ("Fx's curvature", "dfz", "dfz^2", "the slip's sign"),
    "PKX": ("Fx's slip stiffness per load", "dfz", "dfz in the exponent"),
    "PHX": ("Fx's horizontal shift", "dfz"),
    "PVX": ("Fx's vertical shift per load", "dfz"),
    "RBX": ("The slope of Fx's weight in combined slip", "the slip ratio"),
    "REX": ("The curvature of Fx's weight in combined slip", "dfz"),
    "RHX": ("The shift of Fx's weight in combined slip",),
    "PDY": ("Fy's friction", "dfz", "camber^2"),
    "PEY": ("Fy's curvature", "dfz", "the slip's sign", "camber"),
    "PKY": ("The cornering stiffness", "the load at its peak", "camber"),
    "PHY": ("Fy's horizontal shift", "dfz", "camber"),
    "PVY": ("Fy's vertical shift per load", "dfz", "camber", "camber dfz"),
    "RBY": ("The slope of Fy's weight in combined slip", "the slip angle", "the angle's shift"),
    "REY": ("The curvature of Fy's weight in combined slip", "dfz"),
    "RHY": ("The shift of Fy's weight in combined slip", "dfz"),
    "RVY": ("The Fy induced by slip", "dfz", "camber", "the slip angle", "shape", "the slip ratio"),
    "QBZ": ("The trail's slope", "dfz", "dfz^2", "camber", "abs(camber)"),
    "QDZ": ("The trail's peak", "dfz", "camber", "camber^2"),
    "QEZ": ("The trail's curvature", "dfz", "dfz^2", "the slip's sign", "camber"),
    "QHZ": ("The trail's horizontal shift", "dfz", "camber", "camber dfz"),
    "SSZ": ("The lever of Fx in Mz", "Fy", "camber", "camber dfz"),
}
# Every coefficient that the model reads, with its description.
_MEANINGS = {
    **{name: f"Scales {scaled}." for name, scaled in _SCALES.items()},
    **{
        f"{family}{k + 1}": f"{terms[0]}: the {f'term for {term}' if k else 'main term'}."
        for family, terms in _FAMILIES.items()
        for k, term in enumerate(terms)
    },
    "QBZ9": "The residual moment's slope: the main term.",
    "QBZ10": "The residual moment's slope: the term for Fy's B C.",
    "QDZ6": "The residual moment's peak: the main term.",
    "QDZ7": "The residual moment's peak: the term for dfz.",
    "QDZ8": "The residual moment's peak: the term for camber.",
    "QDZ9": "The residual moment's peak: the term for camber dfz.",
    "FNOMIN": "The nominal load.",
    "UNLOADED_RADIUS": "The radius that scales Mz. The wheel rolls on the car's own.",
    "FZMIN": "The least measured load. A car that rests below it warns.",
    "FZMAX": "The greatest measured load. A car that rests above it warns.",
    "CAMMIN": "The least measured camber.",
    "CAMMAX": "The greatest measured camber.",
    "PCX1": "Fx's shape factor.",
    "RCX1": "The shape factor of Fx's weight in combined slip.",
    "PCY1": "Fy's shape factor.",
    "RCY1": "The shape factor of Fy's weight in combined slip.",
    "QCZ1": "The trail's shape factor.",
    "USE_MODE": "Ending in 3, it is uncombined slip. A negative one mirrors the tire.",
}
# What a coefficient is when a file lacks it.
DEFAULTS = dict.fromkeys(_MEANINGS, 0.0) | dict.fromkeys(_SCALES, 1.0)
DEFAULTS |= {"FNOMIN": 4000.0, "UNLOADED_RADIUS": 0.3, "CAMMIN": -0.5, "CAMMAX": 0.5}
DEFAULTS |= {"PCX1": 1.65, "PDX1": 1.0, "PKX1": 20.0, "RCX1": 1.0}
DEFAULTS |= {"PCY1": 1.3, "PDY1": 1.0, "PKY1": -15.0, "PKY2": 2.0, "RCY1": 1.0}
DEFAULTS |= {"QBZ1": 10.0, "QCZ1": 1.1, "QDZ1": 0.1, "USE_MODE": 4.0}
_POSITIVE = "FNOMIN UNLOADED_RADIUS LFZO PCX1 PDX1 PKX1 LCX LMUX LKX PCY1 LCY LMUY LKY"
_SI_UNITS = {"UNLOADED_RADIUS": "m", "CAMMIN": "rad", "CAMMAX": "rad"}
_SI_UNITS |= dict.fromkeys(("FNOMIN", "FZMIN", "FZMAX"), "N")
_FIELDS: dict[str, Any] = {
    name: (
        Positive if name in _POSITIVE.split() else Number,
        key(default, _SI_UNITS.get(name, "1"), _MEANINGS[name]),
    )
    for name, default in DEFAULTS.items()
}
_FIELDS["TYRESIDE"] = (
    Annotated[str, OneOf("LEFT", "RIGHT")],
    key("LEFT", "", "The side that was measured. The car's other side gets the mirror image."),
)
Coefficients: Any = create_model(
    "Coefficients",
    __base__=Schema,
    __doc__="The coefficients of the Magic Formula 5.2, with dfz = Fz / (FNOMIN LFZO) − 1.",
    **_FIELDS,
)
# What a file may hold and the tire's own keys decide, with the key for each.
_TIRE_KEYS = {
    "VERTICAL_STIFFNESS": "tire_vertical_stiffness",
    "QSY1": "rolling_resistance",
    "DREFF": "reff_dreff",
    "PTY1": "lugre.sigma0, or without LuGre relaxation_length_lat,",
    "PTX1": "lugre.sigma0, or without LuGre relaxation_length_long,",
    "QSX2": "crown_radius",
}
_MAIN = ("FNOMIN", "PCX1", "PDX1", "PKX1", "PCY1", "PDY1", "PKY1")
# For a tire that asks for combined slip and has no weights for an axis. They are MFeval's, so
# that a file gives the same forces here and there. Without any, a locked wheel would still steer.
_WEIGHTS = ({"RBX1": 20.0, "RBX2": 15.0}, {"RBY1": 10.0, "RBY2": 10.0})
# By a USE_MODE's last digit, the axis that it leaves out.
_LEFT_OUT = {1: "Y", 2: "X"}
_UNCOMBINED, _COMBINED, _WITH_TURN_SLIP = 3, 4, 5
# A file's ranges say what was measured, and no force stops there. The formulas go on beyond them
# for as long as they behave like a tire.
_MOST_NOMINAL_LOADS = 3.0
_MOST_CAMBER = 0.5
# The share by which camber may change the friction and the cornering stiffness.
_MOST_CHANGE_BY_CAMBER = 0.25

_FORMATS = ("PAC2002", "MF_05", "MF_52", "MF52", "MF-TYRE", "MFTYRE", "SWIFT-TYRE", "USER")
_FIT_TYPES = (5, 6, 21, 51, 52)
_MAX_BYTES = 2**20
_POUND_N = 4.4482216152605
# For each quantity: the SI value of its units by their spellings, and the keys that have it.
_UNITS = {
    "LENGTH": (
        {"meter metre m": 1.0, "millimeter millimetre mm": 1e-3, "centimeter centimetre cm": 1e-2}
        | {"kilometer kilometre km": 1e3, "inch inche in": 0.0254, "foot feet ft": 0.3048},
        ("UNLOADED_RADIUS",),
    ),
    "FORCE": (
        {"newton n": 1.0, "kilonewton knewton kn": 1e3, "decanewton dekanewton dan": 10.0}
        | {"pound_force lbf": _POUND_N, "kpound_force": 1e3 * _POUND_N, "kg_force kgf": 9.80665},
        ("FNOMIN", "FZMIN", "FZMAX"),
    ),
    # Nothing in a file says whether degrees hold for its slopes too, or only for its ranges.
    "ANGLE": ({"radian rad": 1.0}, ()),
}
_COMMENT = re.compile(r"[$!].*")
_FORTRAN_EXPONENT = re.compile(r"(?<=[0-9.])[dD](?=[-+]?[0-9])")


def read_tir(path: Path) -> SourceValue:
    """The file's coefficients in SI units, and the keys of _TIRE_KEYS. Raises SceneError."""
    keys = _assignments(path)
    _refuse_other_models(keys)
    if not keys.keys() & _MAIN:
        problem = "holds no Magic Formula coefficients, such as 'PDY1 = 1.0'"
        raise SceneError(f"{problem}; expected a PAC2002 tire property file", str(path))
    for quantity, (units, names) in _UNITS.items():
        scale = _scale(keys[quantity], units) if quantity in keys else 1.0
        for name in names:
            if name in keys and isinstance(keys[name].value, int | float):
                keys[name] = keys[name].holding(keys[name].value * scale)
    known = {name: entry for name, entry in keys.items() if name in DEFAULTS or name in _TIRE_KEYS}
    # A side that is UNKNOWN or SYMMETRIC counts as the left.
    if (side := keys.get("TYRESIDE")) and side.text.upper() == "RIGHT":
        known["TYRESIDE"] = side
    return SourceValue(known, file=path)


def read_coefficients(file: SourceValue | None, written: SourceValue, report: Report) -> Any:
    """The Coefficients of what `read_tir` gave, under those `written`. Raises SceneError."""
    if file:
        for name, tire_key in _TIRE_KEYS.items():
            if (entry := file.get(name)) and entry.value:
                report.no_effect(entry, f"in a .tir file; the tire's {tire_key} decides")
        read = {name: entry for name, entry in file.items().items() if name not in _TIRE_KEYS}
        keys = _with_defaults(file.holding(read), written.items(), report)
    else:
        keys = _with_defaults(written, {}, Report())
    coefficients = read_schema(Coefficients, keys, report)
    _check_coefficients(coefficients, keys)
    return coefficients


def _with_defaults(
    own: SourceValue, overrides: dict[str, SourceValue], report: Report
) -> SourceValue:
    """A tire's coefficients under their overrides, with defaults for those that a car needs."""
    keys = own.items()
    mode = abs(_number(overrides.get("USE_MODE") or own.get("USE_MODE"), _COMBINED)) % 10
    notes, needs_weights = [], mode >= _COMBINED
    for axis, other, force in ("X", "Y", "Fx"), ("Y", "X", "Fy"):
        main = [keys.get(f"P{factor}{axis}1") for factor in "CDK"]
        is_blank = not any(entry and entry.value for entry in main)
        if is_blank and (any(main) or _LEFT_OUT.get(int(mode)) == axis):
            # Combined slip cannot be fitted without this force, so its zeros are blanks too.
            keys = {name: e for name, e in keys.items() if e.value or not name.startswith("R")}
            keys = {name: e for name, e in keys.items() if not re.fullmatch(rf"P.{axis}\d", name)}
            keys |= _generic_curve(own, axis, other)
            needs_weights = mode != _UNCOMBINED
            if f"PD{axis}1" not in overrides:
                notes += [f"has no fit of {force}, so a generic curve with its friction stands in"]
    if missing := [name for name in (*_MAIN, "PKY2", "QDZ1") if name not in keys | overrides]:
        notes.append(f"lacks {', '.join(missing)}, so those of a generic tire stand in")
    if needs_weights:
        weights = {k: v for axis in _WEIGHTS if not axis.keys() & keys for k, v in axis.items()}
        keys |= {name: own.holding(value) for name, value in weights.items()}
        if used := [f"{k} = {v:g}" for k, v in weights.items() if k not in overrides]:
            notes.append(f"has no fit of combined slip, so MFeval's {', '.join(used)} stand in")
        if not _number(keys.get("RBY1"), 1.0) and "RBY1" not in overrides:
            cure = "for a generic fit, set 'tir: {RBY1: 10, RCY1: 1}'"
            notes.append(f"has RBY1 = 0, so a locked wheel keeps its side force; {cure}")
    if notes:
        report.warn(own, "; ".join(notes))
    return own.holding(keys | overrides)


def combines_slip(c: Any) -> bool:
    """Whether slip is combined. A car needs all forces, so no other mode changes them."""
    return bool(abs(c.USE_MODE) % 10 != _UNCOMBINED)


def largest_load(c: Any) -> float:
    """Above this load [N], the forces keep their proportion to it."""
    # A factor a + b dfz, times the load, has its peak at (1 - a / b) / 2 nominal loads.
    factors = ((c.PDX1, c.PDX2), (c.PDY1, c.PDY2), (c.PKX1, c.PKX2))
    loads = min([_MOST_NOMINAL_LOADS, *((1 - a / b) / 2 for a, b in factors if a * b < 0)])
    return float(max(c.FZMAX, max(loads, 1.0) * c.FNOMIN * c.LFZO))


def camber_range(c: Any) -> tuple[float, float]:
    """Beyond these inclinations [rad], more has no effect."""
    squared = max(abs(c.PDX3) * c.LGAX**2, abs(c.PDY3) * c.LGAY**2)
    per_rad = max(
        sqrt(squared / _MOST_CHANGE_BY_CAMBER),
        abs(c.PKY3 * c.LGAY) / _MOST_CHANGE_BY_CAMBER,
        1 / _MOST_CAMBER,
    )
    return min(c.CAMMIN, -1 / per_rad), max(c.CAMMAX, 1 / per_rad)


def _generic_curve(own: SourceValue, axis: str, other: str) -> dict[str, SourceValue]:
    """A generic force curve with the other axis's friction, whose sign is a convention."""
    values = {name: DEFAULTS[name] for name in (f"PC{axis}1", f"PK{axis}1")}
    if friction := _number(own.get(f"PD{other}1"), 0.0):
        per_load = _number(own.get(f"PD{other}2"), 0.0)
        values |= {f"PD{axis}1": abs(friction), f"PD{axis}2": per_load * copysign(1, friction)}
    return {name: own.holding(value) for name, value in values.items()}


def _number(entry: SourceValue | None, default: float) -> float:
    """The entry's number, or the default. One that is not finite is refused later, at its line."""
    is_number = entry and isinstance(entry.value, int | float) and abs(entry.value) < inf
    return entry.value if entry and is_number else default


def _check_coefficients(c: Any, written: SourceValue) -> None:
    """Raises SceneError for a tire that would push a slip further, or has no grip."""
    if c.PKY1 * c.PKY2 >= 0:
        problem = "expected PKY1 and PKY2 of opposite signs, as in ISO axes, where PKY1 is negative"
        raise written.error_at("PKY1", f"{problem}; found {c.PKY1:g} and {c.PKY2:g}")
    if c.PDY1 == 0:
        raise written.error_at("PDY1", "expected the lateral friction, found 0")
    if c.CAMMIN > c.CAMMAX:
        raise written.error_at("CAMMIN", f"expected at most CAMMAX, {c.CAMMAX:g}")
    if abs(c.USE_MODE) % 10 not in range(_WITH_TURN_SLIP + 1):
        problem = f"expected a mode ending in 0 to {_WITH_TURN_SLIP}, found {c.USE_MODE:g}"
        raise written.error_at("USE_MODE", problem)


def _assignments(path: Path) -> dict[str, SourceValue]:
    """Every `KEY = value` that has a value; the last one wins. Tables have no such lines."""
    keys = {}
    # Suppliers write comments in any encoding, and only ASCII counts.
    for number, line in enumerate(read_text(path, "replace", _MAX_BYTES).splitlines(), 1):
        name, equals, value = _COMMENT.sub("", line).partition("=")
        name = name.strip().upper().replace("LFZ0", "LFZO")
        text = value.strip().strip("'\"").strip()
        if equals and text:
            parsed = scalar(_FORTRAN_EXPONENT.sub("e", text))
            keys[name] = SourceValue(parsed, name, path, number, text)
        elif not equals and name.split()[:1] and name.split()[0] in DEFAULTS:
            raise SceneError("expected 'KEY = number'", f"{path}:{number}", key=name.split()[0])
    return keys


def _refuse_other_models(keys: dict[str, SourceValue]) -> None:
    expected = "expected the Magic Formula 5.2 (PAC2002)"
    if (fit := keys.get("FITTYP")) and fit.value not in _FIT_TYPES:
        raise fit.error(f"{not_supported(f'fit type {fit.text}')}; {expected}")
    if (kind := keys.get("PROPERTY_FILE_FORMAT")) and kind.text.upper() not in _FORMATS:
        raise kind.error(f"{not_supported(kind.describe())}; {expected}")


def _scale(unit: SourceValue, units: dict[str, float]) -> float:
    for spellings, scale in units.items():
        if unit.text.lower().removesuffix("s") in spellings.split():
            return scale
    known = ", ".join(spellings.split()[0] for spellings in units)
    raise unit.error(f"expected {'one of ' * (len(units) > 1)}{known}, found {unit.describe()}")

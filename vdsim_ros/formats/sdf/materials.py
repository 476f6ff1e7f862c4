"""A visual's colour and texture, from its own values, its PBR maps or an Ogre script."""

import re
from functools import cache
from pathlib import Path

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.files import read_text
from vdsim_ros.formats.sdf.model import Material
from vdsim_ros.formats.xml.elements import Element
from vdsim_ros.formats.xml.uris import Locator

# The scripts that come with Gazebo Classic. One with an image has that image's overall colour.
_STOCK_COLORS: dict[str, Vector] = {
    "White FlatWhite": (1.0, 1.0, 1.0),
    "Grey Gray GreyGradient CeilingTiled PaintedWall": (0.7, 0.7, 0.7),
    "DarkGrey DarkGray Road Residential Primary Runway": (0.175, 0.175, 0.175),
    "FlatBlack": (0.1, 0.1, 0.1),
    "Black": (0.0, 0.0, 0.0),
    "Red": (1.0, 0.0, 0.0),
    "RedBright": (0.87, 0.26, 0.07),
    "Green": (0.0, 1.0, 0.0),
    "Blue": (0.0, 0.0, 1.0),
    "SkyBlue": (0.13, 0.44, 0.7),
    "Yellow": (1.0, 1.0, 0.0),
    "ZincYellow": (0.9725, 0.9529, 0.2078),
    "DarkYellow": (0.7, 0.7, 0.0),
    "Purple": (1.0, 0.0, 1.0),
    "Turquoise": (0.0, 1.0, 1.0),
    "Orange": (1.0, 0.5088, 0.0468),
    "Indigo": (0.33, 0.0, 0.5),
    "Gold": (0.8, 0.649, 0.121),
    "Wood WoodFloor WoodPallet": (0.65, 0.47, 0.28),
    "Bricks": (0.6, 0.3, 0.22),
    "Grass": (0.3, 0.45, 0.18),
}
_STOCK = {f"Gazebo/{n}": color for names, color in _STOCK_COLORS.items() for n in names.split()}
_STOCK_IMAGES = {
    "dirt_diffusespecular.png": (0.45, 0.36, 0.25),
    "grass_diffusespecular.png": _STOCK["Gazebo/Grass"],
}
_SCRIPT_START = re.compile(r'^[ \t]*material[ \t]+"?([^\s"{]+)', re.MULTILINE)
_SCRIPT_TEXTURE = re.compile(r'\btexture[ \t]+"?([^\s"}]+)')
_SCRIPT_COLOR = re.compile(r"\b(ambient|diffuse)((?:[ \t]+\d*\.?\d+){3})")


class MaterialReader:
    """Reads each script once. A texture that is missing is a warning."""

    def __init__(self, locator: Locator, warnings: list[str]) -> None:
        self._locator, self._warnings = locator, warnings
        self._scripts = cache(_scripts)

    def read(self, shape: Element) -> Material:
        """That of a visual or a collision. A height map has the first of its textures."""
        if shape.tag == "visual" and (uri := shape.find("geometry/heightmap/texture/diffuse")):
            stock = _STOCK_IMAGES.get(uri.text.rpartition("media/materials/textures/")[2])
            if stock and not self._locator.find(uri.text, uri.file):
                return Material(stock)
            return Material(texture=self._image(uri))
        if (material := shape.find("material")) is None:
            return Material()
        script = material.find("script")
        scripted = self._scripted(script) if script else Material()
        diffuse, ambient = (_color(material.find(tag)) for tag in ("diffuse", "ambient"))
        # Gazebo's editors write black for a value that is not set, and white beside a script.
        own = next((color for color in (diffuse, ambient) if color and any(color)), None)
        if scripted != Material() and not (diffuse and any(diffuse)):
            own = scripted.color if own in (None, (1.0, 1.0, 1.0)) or scripted.texture else own
        uri = material.find("pbr/metal/albedo_map") or material.find("pbr/specular/albedo_map")
        texture = self._image(uri) or scripted.texture
        return Material(own or (None if texture else diffuse or ambient), texture)

    def _image(self, uri: Element | None) -> Path | None:
        if not (uri and uri.text):
            return None
        if found := self._locator.find(uri.text, uri.file):
            return self._locator.use(found)
        self._warnings.append(str(uri.error(self._locator.why_missing(uri.text))))
        return None

    def _scripted(self, script: Element) -> Material:
        name = script.text_at("name")
        if stock := _STOCK.get(re.sub("(Transparent|Glow)(Overlay)?$", "", name)):
            return Material(stock)
        uris = [uri for uri in script.all("uri") if uri.text]
        places = list(filter(None, (self._locator.find(uri.text, uri.file) for uri in uris)))
        for place in places:
            for file in sorted(place.glob("*.material")) if place.is_dir() else [place]:
                if body := self._scripts(file).get(name):
                    return self._of_script(body, self._locator.use(file, beside=place), places)
        return Material()

    def _of_script(self, body: str, file: Path, places: list[Path]) -> Material:
        image = _SCRIPT_TEXTURE.search(body)
        folders = [(place, place) for place in places]
        folders += [(file.parent, file), (file.parent.parent / "textures", file)]
        for folder, beside in folders if image else ():
            if image and (folder / image[1][:200]).is_file():
                return Material(texture=self._locator.use(folder / image[1], beside))
        colors = dict(_SCRIPT_COLOR.findall(body))
        text = colors.get("diffuse") or colors.get("ambient")
        return Material(_shares(*map(float, text.split())) if text else None)


def _scripts(file: Path) -> dict[str, str]:
    """The text of each material of an Ogre script, by its name."""
    _, *pieces = _SCRIPT_START.split(re.sub("//.*", "", read_text(file, errors="replace")))
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def _color(color: Element | None) -> Vector | None:
    return _shares(*color.numbers(3, 4)[:3]) if color and color.text else None


def _shares(*values: float) -> Vector:
    """Gazebo takes a value above 1 as one of 255."""
    red, green, blue = (min(max(v / 255 if v > 1 else v, 0.0), 1.0) for v in values)
    return red, green, blue

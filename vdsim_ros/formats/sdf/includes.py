"""Finds the file that an `<include>` names. Gazebo's ground plane and sun are built in."""

import re
from pathlib import Path
from urllib.parse import unquote

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.xml.elements import Element, parse_xml, read_xml_text
from vdsim_ros.formats.xml.uris import Locator

_STOCK_URI = re.compile(
    r"(?:model://|https?://.*/openrobotics/models/)(ground[_ ]plane|sun)(?:/\d+|/tip)?/?"
)
_SUN = '<light name="sun" type="directional"/>'
_GROUND_PLANE = """<model name="ground_plane"><static>true</static><link name="link">
<collision name="collision"><geometry><plane/></geometry></collision></link></model>"""


def stock_element(uri: Element) -> Element | None:
    """The built-in model or light that a URI of Gazebo Classic or of Fuel names."""
    stock = _STOCK_URI.fullmatch(unquote(uri.text).lower())
    text = stock and (_SUN if stock[1] == "sun" else _GROUND_PLANE)
    return parse_xml(text, uri.file, has_lines=False) if text else None


def model_file(path: Path, locator: Locator) -> Path:
    """The file itself, or of a model's folder the newest SDF version that it lists."""
    folder = path.parent if path.name == "model.config" else path
    if not folder.is_dir():
        return path
    listed: list[Element] = []
    if (config := folder / "model.config").is_file():
        text = read_xml_text(locator.use(config, beside=folder))
        # Descriptions and addresses in these files are often no valid XML, and Gazebo takes them.
        text = re.sub(r"(?s)<(author|description)>.*?(?:</\1>|\Z)", _line_ends, text)
        listed = sorted(parse_xml(text, config).all("sdf"), key=_version, reverse=True)
    names = [*(entry.text for entry in listed if entry.text), "model.sdf"]
    for file in (folder / name[:200] for name in names):
        if file.is_file():
            return locator.use(file, beside=folder)
    raise SceneError(f"has no {names[0]}", str(folder))


def _line_ends(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _version(entry: Element) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,4}", entry.attributes.get("version", ""))]

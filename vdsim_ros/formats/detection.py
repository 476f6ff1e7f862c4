"""Names the format of a file that is given where another is expected."""

import codecs
import re
from pathlib import Path, PurePath

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import read_head

_HEAD_BYTES = 16384
_XACRO, _XML, _WORKBOOK = "a xacro file", "an XML file", "a workbook"
_SDF = "a Gazebo SDF world or model, which a scene names as its 'world'"
# Each format is known by its suffixes, or by the root elements of its XML.
_UNREAD_XML = {
    ".urdf robot": "a URDF robot description",
    ".xacro": _XACRO,
    "mujoco": "an MJCF model",
    ".xodr opendrive": "an OpenDRIVE road network",
    ".osm osm": "a Lanelet2 or OpenStreetMap map",
    ".xosc openscenario": "an OpenSCENARIO file",
    ".xml": _XML,
}
_UNREAD = {
    ".ply .fbx .3ds .blend": "a mesh",
    ".step .stp .iges .igs": "a CAD model",
    ".usd .usda .usdc .usdz": "a USD scene",
    ".dwg": "a CAD drawing",
    ".pcd .las .laz": "a point cloud",
    ".rd5": "a CarMaker road",
    ".wbt": "a Webots world",
    ".mcap .db3 .bag": "a ROS bag",
    ".xlsx .xlsm .xls .ods .numbers": _WORKBOOK,
    ".zip .gz .tgz .7z": "an archive",
    ".pdf": "a PDF document",
    ".toml": "a TOML file",
    ".fmu": "an FMU",
}
# These are read, but each only under its own key.
_READ = {
    ".sdf .world": _SDF,
    ".dxf": "a DXF floor plan, which a scene names as its 'world'",
    ".stl .obj .dae .gltf .glb": "a mesh, which an obstacle names as its 'file'",
    ".png .pgm .ppm .pbm .jpg .jpeg .bmp .gif .tif .tiff .webp .tga": (
        "an image, which a Nav2 map's YAML file or an obstacle's 'texture' names"
    ),
    ".tir": "a tire property file, which a vehicle names under 'parts: {tire: ...}'",
    ".csv .tsv": "a CSV file, which holds a path or a production line",
    ".py": "Python code, which a scene names as its 'controller'",
    ".onnx": "an ONNX model, which a factory's camera names",
}
_XML_START = re.compile(rb"\s*<[?!\w]")
# A comment is matched too, so that a tag inside it is passed over.
_XML_TAG = re.compile(rb"<!--.*?(?:-->|\Z)|<([\w:]+)", re.DOTALL)


def _look_up(formats: dict[str, str], sign: str) -> str:
    """The format that has this suffix or root element, or "" for none."""
    return next((name for signs, name in formats.items() if sign in signs.split()), "")


def unread_by_name(name: str) -> str:
    """Says what a file of this name is, if its format is one that nothing here reads."""
    if name.lower().endswith((".sdf.xacro", ".world.xacro")):
        return ""
    return _unread(_look_up(_UNREAD_XML | _UNREAD, PurePath(name).suffix.lower()))


def is_world(path: Path) -> bool:
    """Whether a file is SDF, the xacro of SDF, or a DXF plan. Raises SceneError."""
    return path.suffix.lower() in (".sdf", ".world", ".dxf") or is_sdf(read_head(path, _HEAD_BYTES))


def is_sdf(head: bytes) -> bool:
    """Whether a file or a text that starts so is SDF, or the xacro of SDF."""
    head = head.removeprefix(codecs.BOM_UTF8)
    return bool(_XML_START.match(head)) and _root_tag(head) in ("sdf", "gazebo")


def _root_tag(head: bytes) -> str:
    return bytes(next(filter(None, _XML_TAG.findall(head)), b"")).decode().lower()


def refuse_unread(path: Path) -> None:
    """Raises SceneError for a format that nothing here reads. XML is known by its content."""
    name = _look_up(_UNREAD, suffix := path.suffix.lower())
    if _XML_START.match(head := read_head(path, _HEAD_BYTES).removeprefix(codecs.BOM_UTF8)):
        if is_sdf(head):
            return
        name = _look_up(_UNREAD_XML, _root_tag(head)) or _look_up(_UNREAD_XML, suffix)
        name = _XACRO if b"xmlns:xacro" in head or suffix == ".xacro" else name
    elif head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) and suffix != ".onnx":
        name = name or f"{_WORKBOOK} or an archive"
    if name:
        raise SceneError(_unread(name), str(path))


def require_text(path: Path, expected: str, own_suffixes: tuple[str, ...] = ()) -> None:
    """Raises SceneError for a file that is plainly not of the `expected` format."""
    refuse_unread(path)
    head, suffix = read_head(path, _HEAD_BYTES), path.suffix.lower()
    name = "" if suffix in own_suffixes else _look_up(_READ, suffix)
    name = _XML if _XML_START.match(head.removeprefix(codecs.BOM_UTF8)) else name
    name = _SDF if is_sdf(head) else name
    # UTF-16 has zeros too.
    is_binary = b"\0" in head and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if name or is_binary:
        name = name or "a binary file, or text that is not saved as UTF-8"
        raise SceneError(f"expected {expected}, found {name}", str(path))


def _unread(name: str) -> str:
    cure = "; save its sheet as CSV" * name.startswith(_WORKBOOK)
    return name and f"is {name}, a format that this version does not read{cure}"

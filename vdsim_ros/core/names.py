"""Names that are valid in ROS topics and frames."""

import re
import unicodedata
from collections.abc import Collection

from vdsim_ros.core.state import WHEELS

MAX_LENGTH = 64
NAME_RULE = (
    f"a ROS name: a letter, then up to {MAX_LENGTH - 1} letters, digits and single underscores"
)
_TOKEN = r"(?!\w*__)[A-Za-z][A-Za-z0-9_]*"
TOKEN = re.compile(_TOKEN, re.ASCII)
TOPIC = re.compile(rf"/?{_TOKEN}(/{_TOKEN})*", re.ASCII)
# The frames that any agent keeps for its body, whether it has them or not.
_BODY_FRAMES = ("odom", "base_link", "steer_fl", "steer_fr", *(f"wheel_{w}" for w in WHEELS))
_BODY_FRAMES += ("wheel_left", "wheel_right", "cargo")


def body_frames(root_frame: str, *, is_sprung: bool) -> tuple[str, ...]:
    """An agent's frames besides its sensors', by the short names that `ros.frames` renames."""
    root = () if root_frame in _BODY_FRAMES else (root_frame,)
    return *_BODY_FRAMES, *root, *(f"susp_{wheel}" for wheel in WHEELS if is_sprung)


def is_valid_name(text: str) -> bool:
    """Whether the text can be one level of a topic name."""
    return len(text) <= MAX_LENGTH and TOKEN.fullmatch(text) is not None


def is_one_line(text: str) -> bool:
    """Whether it has no control character, and can be written as UTF-8."""
    return not any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text)


def sensor_names(labels: list[tuple[str, bool]], frames_of_body: Collection[str]) -> list[str]:
    """A distinct valid name for each (id, whether it was written). Written ids choose first."""
    names = [""] * len(labels)
    taken = set(frames_of_body)

    def claim(index: int, name: str) -> bool:
        frames = {name, f"{name}_optical"}
        if free := not frames & taken:
            names[index] = name
            taken.update(frames)
        return free

    for index, (label, written) in enumerate(labels):
        if written and is_valid_name(label):
            claim(index, label)
    for index, (label, _) in enumerate(labels):
        stem, number = _made_valid(label), 1
        while not (names[index] or claim(index, stem if number == 1 else f"{stem}_{number}")):
            number += 1
    return names


def _made_valid(label: str) -> str:
    letters = unicodedata.normalize("NFKD", label)
    unaccented = "".join(c for c in letters if not unicodedata.combining(c))
    stem = re.sub(r"[^A-Za-z0-9]+", "_", unaccented)[: MAX_LENGTH - 12].strip("_")
    return stem if stem[:1].isalpha() else f"sensor_{stem}".rstrip("_")

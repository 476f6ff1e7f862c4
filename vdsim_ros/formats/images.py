"""Image files, of maps and of textures. Pillow is loaded only when a scene has one."""

import hashlib
import warnings
from dataclasses import dataclass, field
from functools import cached_property, partial
from io import BytesIO
from math import ceil, sqrt
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import MAX_BINARY_BYTES, read_bytes

if TYPE_CHECKING:
    from PIL.Image import Image as PillowImage

# A texture's image as it is read, and as it is kept.
_MAX_PIXELS, _MAX_TEXELS = 8192 * 8192, 4096 * 4096
_MAX_TEXELS_IN_ALL = 8 * _MAX_TEXELS
# Pillow would hand some other formats to outside programs.
_FORMATS = ("PNG", "PPM", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "TGA")
_WHITE_16 = 65535


class Pixels(NamedTuple):
    """An image's rows from the top. `color` has 1 or 3 channels; `alpha` is None if opaque."""

    color: NDArray[np.uint8]
    alpha: NDArray[np.uint8] | None


@dataclass(frozen=True)
class Texture:
    """An image as rows of red, green, blue and alpha, from the top."""

    width: int
    height: int
    rgba: bytes = field(repr=False)
    file: Path | None = field(default=None, compare=False)

    @cached_property
    def digest(self) -> str:
        """A hash of its size and pixels."""
        return f"{self.width}:{hashlib.sha256(self.rgba).hexdigest()}"


def read_pixels(path: Path, most: int, *, as_shown: bool = False) -> Pixels:
    """An image of at most this many pixels. `as_shown` turns a photo upright. Raises SceneError."""
    return _pixels(read_bytes(path, MAX_BINARY_BYTES), str(path), most, as_shown)


def read_levels(path: Path, most: int) -> NDArray[np.float64]:
    """An image's grey values from the top, with all of their bits. Raises SceneError."""
    image = _image(read_bytes(path, MAX_BINARY_BYTES), str(path), most, as_shown=False)
    is_deep = image.mode.startswith(("I", "F"))
    return np.asarray(np.nan_to_num(np.asarray(image if is_deep else image.convert("L"))), float)


def read_shares(path: Path, most: int) -> NDArray[np.float64]:
    """An image's grey values from the top, with 1 for white. Raises SceneError."""
    image = _image(read_bytes(path, MAX_BINARY_BYTES), str(path), most, as_shown=False)
    if not image.mode.startswith(("I", "F")):
        return np.asarray(np.asarray(image.convert("L")) / 255)
    levels = np.nan_to_num(np.asarray(image, float), posinf=0.0, neginf=0.0)
    return np.asarray(levels / (1 if image.mode == "F" else _WHITE_16))


def _image(content: bytes, place: str, most: int, as_shown: bool) -> "PillowImage":
    from PIL import Image, ImageOps, UnidentifiedImageError

    broken = partial(SceneError, place=place)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image: Image.Image = Image.open(BytesIO(content), formats=_FORMATS)
            if image.width * image.height > most:
                size = f"{image.width} by {image.height}"
                raise broken(f"has {size} pixels, and the limit is {most:,} in all")
            image.load()
            image = ImageOps.exif_transpose(image) if as_shown else image
    except SceneError:
        raise
    except UnidentifiedImageError:
        found = "it is empty" if not content else f"it starts with {content[:12]!r}"
        known = "PNG, PGM, JPEG, BMP, GIF, TIFF, WebP or TGA"
        raise broken(f"is no image in {known}; {found}") from None
    except Image.DecompressionBombError:
        raise broken(f"has more pixels than the limit of {most:,}") from None
    except Exception as error:  # noqa: BLE001 - each decoder fails in its own way
        raise broken(f"is damaged or cut short: {error}") from None
    return image


def _pixels(content: bytes, place: str, most: int, as_shown: bool) -> Pixels:
    image = _image(content, place, most, as_shown)
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion would clip 16 bits to 8 instead of scaling them.
        levels = np.asarray(image) * (_WHITE_16 if image.mode == "F" else 1)
        grey = np.clip(np.nan_to_num(levels), 0, _WHITE_16) // 257
        return Pixels(grey.astype(np.uint8)[..., None], None)
    is_grey = image.mode in ("1", "L", "LA")
    if not image.has_transparency_data:
        return Pixels(np.atleast_3d(np.asarray(image.convert("L" if is_grey else "RGB"))), None)
    channels = np.asarray(image.convert("LA" if is_grey else "RGBA"))
    return Pixels(channels[..., :-1], channels[..., -1])


def read_texture(path: Path, most: int) -> Texture:
    """An image of at most this many pixels, as a texture. Raises SceneError."""
    return _texture(read_pixels(path, most, as_shown=True), path.absolute())


def _texture(pixels: Pixels, file: Path | None) -> Texture:
    """Scales a large image down by a whole factor."""
    from PIL import Image

    color, alpha = pixels
    rgba = np.empty((*color.shape[:2], 4), np.uint8)
    rgba[..., :3], rgba[..., 3] = color, 255 if alpha is None else alpha
    image = Image.fromarray(rgba)
    if (factor := ceil(sqrt(image.width * image.height / _MAX_TEXELS))) > 1:
        # Band by band, since a mesh shows the colour of transparent pixels too.
        image = Image.merge("RGBA", [band.reduce(factor) for band in image.split()])
    return Texture(image.width, image.height, image.tobytes(), file)


class Textures:
    """Reads the images of one scene, each once, up to a limit on them all."""

    def __init__(self) -> None:
        self._known: dict[Path | bytes, Texture] = {}
        self._texels = 0

    def read(self, path: Path) -> Texture:
        """Raises SceneError."""
        return self._known.get(path) or self._add(path, read_texture(path, _MAX_PIXELS))

    def decode(self, content: bytes) -> Texture:
        """An image that lies within another file. Raises SceneError."""
        digest = hashlib.sha256(content).digest()
        return self._known.get(digest) or self._add(
            digest, _texture(_pixels(content, "", _MAX_PIXELS, as_shown=False), None)
        )

    def _add(self, key: Path | bytes, texture: Texture) -> Texture:
        texels = self._texels + texture.width * texture.height
        if texels > _MAX_TEXELS_IN_ALL:
            raise SceneError(f"the textures pass {_MAX_TEXELS_IN_ALL:,} pixels in all")
        self._known[key], self._texels = texture, texels
        return texture

"""Reads a QR code and a colour. Its only input is an image."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import zxingcpp
from numpy.typing import NDArray
from PIL import Image

UNSURE = "unsure"
_ANY_SIZE_PX = 32
_QR: Any = zxingcpp.BarcodeFormat.QRCode
# In widths of a code, along the belt and across it. The next box's is always farther along.
_NEAR = np.array([1.1, 1.5])


class Reading(NamedTuple):
    """`text` is None unless a code near the middle can be read."""

    text: str | None
    color: str
    confidence: float


def central_region(rgb: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.float32]:
    """The middle half of each side, scaled to this width and height: 3 planes, from 0 to 1."""
    height, width = rgb.shape[:2]
    middle = (width / 4, height / 4, 3 * width / 4, 3 * height / 4)
    small = Image.fromarray(rgb).resize(size, Image.Resampling.BOX, middle)
    return np.asarray(small, np.float32).transpose(2, 0, 1) / np.float32(255)


@lru_cache(maxsize=8)
def _session(model: bytes) -> Any:
    # Otherwise it reports each session to its maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # With more threads, the order of its sums may vary.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Reader:
    """Reads frames. Raises ValueError for a model that is no classifier of images."""

    def __init__(self, model: bytes, classes: Sequence[str], min_confidence: float) -> None:
        """Without `classes`, they are those of the model's metadata."""
        self._min_confidence = min_confidence
        try:
            self._session = _session(model)
            (self._input,) = self._session.get_inputs()
            shape = [n if isinstance(n, int) else _ANY_SIZE_PX for n in self._input.shape]
            _, _, height, width = shape
            self._size = (width, height)
            count = len(self._scores(np.zeros((4, 4, 3), np.uint8)))
        except Exception as error:  # noqa: BLE001 - ONNX Runtime has errors of many classes
            expected = "an ONNX model with one input of 1 x 3 x height x width floats"
            raise ValueError(f"expected {expected}: {' '.join(str(error).split())[:200]}") from None
        listed = self._session.get_modelmeta().custom_metadata_map.get("classes", "")
        self.classes = list(classes) or [name.strip() for name in listed.split(",") if name]
        if (named := len(self.classes)) != count:
            raise ValueError(f"it gives {count} scores; name them in 'classes', which has {named}")

    def read(self, rgb: NDArray[np.uint8]) -> Reading:
        scores = self._scores(rgb)
        if not (scores.min() >= 0 and abs(scores.sum() - 1) < 1e-3):
            scores = np.exp(scores - scores.max())
        confidence = float(np.nan_to_num(scores.max() / scores.sum()))
        color = self.classes[scores.argmax()] if confidence >= self._min_confidence else UNSURE
        return Reading(_central_code(rgb), color, confidence)

    def _scores(self, rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
        planes = central_region(rgb, self._size)[None]
        return np.ravel(self._session.run(None, {self._input.name: planes})[0]).astype(float)


def _central_code(rgb: NDArray[np.uint8]) -> str | None:
    """A wide view also shows the labels of the next boxes, which must not count."""
    height, width = rgb.shape[:2]
    for code in zxingcpp.read_barcodes(Image.fromarray(rgb).convert("L"), _QR):
        at = code.position
        points = (at.top_left, at.top_right, at.bottom_right, at.bottom_left)
        corners = np.array([(point.x, point.y) for point in points])
        off_centre = np.abs(corners.mean(axis=0) - (width / 2, height / 2))
        if (off_centre <= _NEAR * np.ptp(corners, axis=0).max()).all():
            return str(code.text)
    return None

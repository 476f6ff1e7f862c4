"""Trains the station cameras' colour model on rendered frames, and tries it on others.

    python tools/train_colors.py config/models/colors.onnx

Two layers look at each pixel alone, and each class takes its best pixel. So a box's size and place
do not matter, and neither does its label.
"""

import colorsys
import sys
from collections import Counter
from collections.abc import Iterator
from math import pi
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import BODY
from vdsim_ros.factory.moving_shapes import BELT_COLOR
from vdsim_ros.factory.vision.labels import top_of
from vdsim_ros.factory.vision.reader import UNSURE, Reader, central_region
from vdsim_ros.scene.factory.keys import Product, StationCameraParams
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.world.obstacles import plain_obstacle
from vdsim_ros.sensors.camera import CameraSensor
from vdsim_ros.sensors.context import SensorContext
from vdsim_ros.world.world import World

TRAINING_SEED, TRIAL_SEED = 1, 2
# The span of hues in degrees, and the least brightness.
HUES = {
    "red": (-15, 10, 0.45),
    "orange": (24, 40, 0.8),
    "yellow": (49, 64, 0.75),
    "green": (90, 150, 0.35),
    "blue": (200, 245, 0.45),
    "purple": (268, 305, 0.4),
}
CLASSES = [*HUES, UNSURE]
_SIDE_PX, _HIDDEN = 16, 48
_FRAMES, _ROUNDS, _BATCH = 4000, 12_000, 64
_BELT_Z = 0.6


def frames(seed: int, count: int, side_px: int) -> Iterator[tuple[Any, str]]:
    """Images and their classes. An empty belt, and a grey or a cyan box, are `unsure`."""
    dice, scene = np.random.default_rng(seed), load_scene({"factory": {}})
    for _ in range(count):
        name = CLASSES[dice.integers(len(CLASSES))]
        low, high, darkest = HUES.get(name, (170, 188, 0.1))
        is_grey = name == UNSURE and dice.random() < 0.6
        hue, saturation = (
            (dice.random(), dice.uniform(0, 0.12))
            if is_grey
            else (dice.uniform(low, high) / 360 % 1, dice.uniform(0.55, 1))
        )
        color = colorsys.hsv_to_rgb(hue, saturation, dice.uniform(darkest, 1))
        size = tuple(dice.uniform((0.18, 0.16, 0.08), (0.45, 0.4, 0.3)).tolist())
        product = Product(
            id="box", size=size, color=list(color), label_size=dice.uniform(0.06, 0.12)
        )
        faces = (None, None, None, None, top_of(product, f"order-{dice.integers(1000):03}"), None)
        place, turn = (
            (*dice.uniform(-0.03, 0.03, 2), _BELT_Z + size[2] / 2),
            (0, 0, dice.uniform(-pi, pi)),
        )
        shapes = [
            plain_obstacle(
                "belt", "box", (4, 0.5, _BELT_Z), (0, 0, _BELT_Z / 2), (0, 0, 0), BELT_COLOR, ()
            )
        ]
        if name != UNSURE or dice.random() < 0.8:
            shapes.append(plain_obstacle("box", "box", size, place, turn, color, faces))
        axes = euler2mat(0, pi / 2 - dice.uniform(0, 0.7), dice.uniform(-pi, pi))
        pose = np.array([(0, 0, _BELT_Z + size[2]) - dice.uniform(0.6, 1.8) * axes[:, 0], *axes.T])
        params = StationCameraParams(width=side_px, height=side_px, fov_deg=dice.uniform(30, 70))
        context = SensorContext(World(scene, shapes).snapshot(np.zeros(0, BODY)), pose)
        yield CameraSensor("camera", "camera", params).measure(context).rgb, name


def trained(pixels: Any, classes: Any) -> list[Any]:
    """Adam on the cross-entropy. `pixels` is by frame, pixel and channel."""
    dice = np.random.default_rng(TRAINING_SEED)
    weights = [dice.normal(0, 2, (3, _HIDDEN)), dice.normal(0, 0.3, _HIDDEN)]
    weights += [dice.normal(0, 0.3, (_HIDDEN, len(CLASSES))), np.zeros(len(CLASSES))]
    means, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
    for done in range(_ROUNDS):
        batch = dice.integers(len(pixels), size=_BATCH)
        every = np.maximum(pixels[batch] @ weights[0] + weights[1], 0) @ weights[2]
        # Only each class's best pixel has a gradient.
        best = np.take_along_axis(pixels[batch], every.argmax(axis=1)[..., None], axis=1)
        hidden = np.maximum(best @ weights[0] + weights[1], 0)
        scores = every.max(axis=1) + weights[3]
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        errors = shares / shares.sum(axis=1, keepdims=True) - np.eye(len(CLASSES))[classes[batch]]
        inner = errors[..., None] * weights[2].T * (hidden > 0)
        slopes = [np.einsum("bcp,bch->ph", best, inner), inner.sum(axis=(0, 1))]
        slopes += [np.einsum("bch,bc->hc", hidden, errors), errors.sum(axis=0)]
        for weight, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            mean[:] += 0.1 * (slope - mean)
            square[:] += 0.01 * (slope**2 - square)
            weight[:] -= 0.02 * (1 - done / _ROUNDS) * mean / (np.sqrt(square) + 1e-6)
    return weights


def as_onnx(weights: list[Any]) -> bytes:
    """In versions that old releases of ONNX Runtime load too."""
    arrays = {
        "w1": weights[0].T[..., None, None],
        "b1": weights[1],
        "w2": weights[2].T[..., None, None],
        "b2": weights[3],
    }
    nodes = [
        helper.make_node("Conv", ["rgb", "w1", "b1"], ["inner"]),
        helper.make_node("Relu", ["inner"], ["hidden"]),
        helper.make_node("Conv", ["hidden", "w2", "b2"], ["by_pixel"]),
        helper.make_node("GlobalMaxPool", ["by_pixel"], ["best"]),
        helper.make_node("Flatten", ["best"], ["scores"]),
        helper.make_node("Softmax", ["scores"], ["shares"]),
    ]
    graph = helper.make_graph(
        nodes,
        "colors",
        [helper.make_tensor_value_info("rgb", TensorProto.FLOAT, [1, 3, _SIDE_PX, _SIDE_PX])],
        [helper.make_tensor_value_info("shares", TensorProto.FLOAT, [1, len(CLASSES)])],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in arrays.items()],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"classes": ",".join(CLASSES)})
    return bytes(model.SerializeToString())


def trial(model: bytes, count: int) -> Counter[str]:
    """On frames of 640 by 640 that training has not seen."""
    reader, results = Reader(model, (), 0.8), Counter[str]()
    for rgb, name in frames(TRIAL_SEED, count, 640):
        found = reader.read(rgb).color
        results["right" if found == name else UNSURE if found == UNSURE else "wrong"] += 1
    return results


def main(file: Path) -> None:
    """Writes the model, and prints its accuracy."""
    regions = [
        (central_region(rgb, (_SIDE_PX, _SIDE_PX)), name)
        for rgb, name in frames(TRAINING_SEED, _FRAMES, 128)
    ]
    pixels = np.array([planes.reshape(3, -1).T for planes, _ in regions], float)
    model = as_onnx(trained(pixels, np.array([CLASSES.index(name) for _, name in regions])))
    file.write_bytes(model)
    print("Of 1,000 unseen frames:", dict(trial(model, 1000)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

import json
from pathlib import Path

import numpy as np
import pytest
from builders import ROOT, cli, write
from factories import BOX, belt, events, running
from onnx import TensorProto, helper

from tools.train_colors import trial
from vdsim_ros import SceneError
from vdsim_ros.factory.vision.labels import qr_label


def label_file(text, spoil=False):
    image = qr_label(text)
    if spoil:
        image.paste("white", (4, 4, 14, 20))
    image.save("label.png")
    return "label.png"


def test_a_box_is_read_under_the_camera_and_goes_on():
    sim = running(belt(orders=[{"id": "주문 <7>"}]), 8)
    assert [(e.order, e.detail[:3]) for e in events(sim, "read")] == [("주문 <7>", "red")]
    assert (sim.factory.counts()["read_failures"], sim.factory.cargo) == (0, [])
    assert sim.factory.measure("cam").rgb.shape == (640, 640, 3)


@pytest.mark.parametrize("camera", [{"height": 3}, {"params": {"fov_deg": 110}}, {"tilt_deg": 75}])
def test_a_camera_too_high_too_wide_or_too_oblique_fails_and_the_cargo_waits(camera):
    sim = running(belt(camera), 8)
    assert sim.factory.cargo[0].pos[0] == pytest.approx(0.6, abs=0.01)
    assert sim.factory.activities["cam"] == ("blocked", "no QR code can be read")
    assert sim.factory.counts()["read_failures"] == len(events(sim, "read_failed")) > 1


def test_the_report_says_why_cargo_waits_and_keeps_user_text_as_text():
    keys = belt({"height": 3}, [{"id": "=<script>"}]) | {"label": "<b>mine"}
    printed = cli("run", write(Path("s.yaml"), keys), "--duration=6", "--out=out").stdout
    assert "blocked 1\ncam is blocked: no QR code can be read\nThe factory's report is" in printed
    page = Path("out/report.html").read_text()
    for words in (
        "cam is blocked: no QR code",
        "data:image/png",
        "What is not computed",
        "&lt;script",
    ):
        assert words in page
    assert "<script" not in page
    assert "<b>" not in page
    assert "issued,'=<script>" in Path("out/factory-events.csv").read_text()
    assert json.loads(Path("out/summary.json").read_text())["factory"]["delivered"] == 0


def test_the_result_follows_the_labels_pixels():
    sim = running(belt(orders=[{"id": "A", "label": label_file("B")}, {"id": "B"}]), 12)
    assert [event.order for event in events(sim, "entered")] == ["A", "B"]
    assert [event.order for event in events(sim, "delivered")] == ["B"]
    assert "says 'B', as another box's did" in sim.factory.activities["cam"].reason
    for spoil, words in ((False, "says 'nobody', and no such order"), (True, "no QR code")):
        sim = running(belt(orders=[{"label": label_file("nobody", spoil)}]), 3)
        assert words in sim.factory.activities["cam"].reason


@pytest.mark.parametrize(("color", "words"), [("green", "looks green"), ("gray", "unsure")])
def test_the_colour_follows_the_pixels_too(color, words):
    sim = running(belt(products=[BOX | {"color": color, "seen_as": "red"}]), 3)
    assert words in sim.factory.activities["cam"].reason


def test_the_shipped_model_is_right_on_frames_that_it_has_not_seen():
    results = trial((ROOT / "config/models/colors.onnx").read_bytes(), 100)
    assert (results["right"] >= 98, results["wrong"]) == (True, 0)


def test_a_users_model_is_asked_instead():
    nodes = [helper.make_node("GlobalAveragePool", ["in"], ["means"])]
    ends = [
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s)]
        for n, s in (("in", ["n", 3, 8, 12]), ("means", None))
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "g", *ends),
        ir_version=9,
        opset_imports=[helper.make_opsetid("", 17)],
    )
    Path("mine.onnx").write_bytes(model.SerializeToString())
    camera = {"model": "mine.onnx", "classes": ["warm", "lush", "cold"], "min_confidence": 0.34}
    sim = running(belt(camera, products=[BOX | {"color": "blue", "seen_as": "cold"}]), 3)
    assert events(sim, "read")[0].detail.startswith("cold")
    with pytest.raises(SceneError, match="gives 3 scores"):
        running(belt(camera | {"classes": ["red"]}))
    Path("mine.onnx").write_bytes(np.random.default_rng(0).bytes(99))
    with pytest.raises(SceneError, match=r"cameras\[0\].model: expected an ONNX model"):
        running(belt(camera))

import re
from pathlib import Path

import pytest
import yaml
from builders import ROOT, write
from campaigns import resolved
from worlds import map_keys, save_image

from vdsim_ros import Simulation
from vdsim_ros.batch.campaign import CAMPAIGN_KEYS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    return [
        block
        for page in PAGES
        for block in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_the_manuals_programs_run(code, capsys):
    exec(code, {})
    assert re.search(r"\d\.\d", capsys.readouterr().out)


@pytest.mark.parametrize("text", blocks("yaml"))
def test_the_manuals_yaml_loads(text):
    Path("my_tire.yaml").write_text("B_lat: 9")
    write(Path("warehouse.yaml"), map_keys(save_image("label.png", [[0]]), origin=[50, 0, 0]))
    keys = yaml.safe_load(text)
    if keys.keys() & CAMPAIGN_KEYS:
        assert len(resolved(keys)) > 1
        return
    scene = {"agents": [{"id": 0}]}
    if keys.keys() & {"agents", "maneuver", "controls", "factory"}:
        scene = keys
    elif keys.keys() & {"vehicle", "ros"}:
        scene["agents"][0] |= keys
    elif "obstacles" in keys:
        scene |= keys
    else:
        scene["comms" if "channels" in keys else "map"] = keys
    assert Simulation.load(scene, strict=True).warnings == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = (page.parent / target if target else page).read_text(errors="replace")
        headings = [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-")
            for h in re.findall("^#+ (.*)", linked, re.MULTILINE)
        ]
        assert not anchor or anchor in headings, f"{target}#{anchor}"

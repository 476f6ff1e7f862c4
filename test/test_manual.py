import os
import re
import shlex
import signal
import sys
import textwrap
from pathlib import Path

import ezdxf
import pytest
import yaml
from bags import decoded
from builders import ROOT, cli, write
from campaigns import resolved
from programs import domain, start  # noqa: F401
from typer.main import get_command
from worlds import map_keys, save_image

import vdsim_ros
from tools import make_api_reference, tutorial
from vdsim_ros import Simulation
from vdsim_ros.batch.definition.campaign import CAMPAIGN_KEYS
from vdsim_ros.cli.app import app
from vdsim_ros.ros.options import Options, parse_assignments

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(language):
    """But for those of the pages that a reader follows, which only run together."""
    return [
        pytest.param(textwrap.dedent(block), id=name_of(page))
        for page in PAGES
        if page not in (tutorial.TUTORIAL, tutorial.EXTENDING)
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
    if "world" in keys:
        Path("workshop").symlink_to(ROOT / "examples/workshop")
        Path("maps").mkdir()
        write(Path("maps/map.yaml"), map_keys("../label.png"))
        plan = ezdxf.new()
        plan.modelspace().add_line((0, 99), (400, 99), {"layer": "A-WALL"})
        plan.saveas("plan.dxf")
    if keys.keys() & CAMPAIGN_KEYS:
        assert len(resolved(keys)) > 1
        return
    scene = {"agents": [{"id": 0}]}
    if keys.keys() & {"agents", "world", "maneuver", "controls", "factory"}:
        scene = keys
    elif keys.keys() & {"vehicle", "ros"}:
        scene["agents"][0] |= keys
    elif "obstacles" in keys:
        scene |= keys
    else:
        scene["comms" if "channels" in keys else "map"] = keys
    assert Simulation.load(scene, strict=True).warnings == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_manuals_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = (page.parent / target if target else page).read_text(errors="replace")
        headings = [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-")
            for h in re.findall("^#+ (.*)", linked, re.MULTILINE)
        ]
        assert not anchor or anchor in headings, f"{target}#{anchor}"


def commands(page):
    """The words of each `vdsim-ros` line in its shell blocks."""
    lines = "".join(re.findall("```sh\n(.*?)```", page.read_text(), re.DOTALL)).splitlines()
    return [
        shlex.split(line, comments=True)[1:]
        for line in lines
        if re.match(r" *(.venv/bin/)?vdsim-ros ", line)
    ]


@pytest.mark.parametrize(
    "words", [words for page in PAGES for words in commands(page)], ids=" ".join
)
def test_the_manuals_commands_have_these_flags_and_arguments(words):
    command = get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    context = command.make_context(command.name, list(words))
    assert not context.args
    if command.name == "up":
        assert isinstance(parse_assignments(words), Options)


@pytest.mark.parametrize("name", ["docs/guides/scenes.md", "docs/guides/factory.md"])
def test_the_commands_that_make_a_scene_of_ones_own_run(name):
    for words in commands(ROOT / name):
        if words[0] in ("init", "check", "clearance", "run"):
            cli(*words, *["--duration=0.2"] * (words[0] == "run"))
    assert list(Path("results").glob("*/summary.json"))


def test_the_guides_controller_reaches_its_line(capsys):
    page = (ROOT / "docs/guides/controllers.md").read_text()
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert abs(float(capsys.readouterr().out.split()[0])) < 0.01


def follow(page, start, monkeypatch):  # noqa: F811
    """Saves the page's files, runs its commands, and compares what they print."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    assert not list(Path.cwd().iterdir())
    steps, running = list(tutorial.steps(page)), []
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        if isinstance(step, tutorial.Listing):
            step.save(Path.cwd())
            continue
        if step.line.startswith("vdsim-ros up"):
            pytest.importorskip("rclpy", reason="the rest of the tutorial needs ROS")
        running.append((step, start("bash", "-c", step.line)))
        if isinstance(following, tutorial.ShellCommand) and following.is_in_second_terminal:
            continue
        for command, program in running:
            if command.is_in_second_terminal:
                program.process.send_signal(signal.SIGINT)
            assert program.status() == 0, program.output
            assert command.matches(program.output), f"$ {command.line}\n{program.output}"
        running.clear()


def test_the_tutorial_prints_what_its_page_shows(start, monkeypatch):  # noqa: F811
    follow(tutorial.TUTORIAL, start, monkeypatch)
    assert Path("results/ice/junit.xml").read_text().count("<failure") == 1


def test_the_plug_ins_of_the_extending_page_install_and_run(start, monkeypatch, tmp_path):  # noqa: F811
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    # pip reads 0 as "no isolation", and then needs no network.
    for option, value in {"TARGET": tmp_path, "UPGRADE": 1, "NO_BUILD_ISOLATION": 0}.items():
        monkeypatch.setenv(f"PIP_{option}", str(value))
    follow(tutorial.EXTENDING, start, monkeypatch)
    assert {"/ins/data", "/localization/odom", "/cart/state"} <= decoded("results/all/bag").keys()
    example = (ROOT / "examples/range_finder/range_finder.py").read_text()
    assert example.endswith(Path("range_finder.py").read_text().partition("\n")[2])


@pytest.mark.parametrize(
    ("output", "is_match"),
    [("a  1.5\nleft out\nend\n", True), ("a 1.6\nend", False), ("a 1.5\nend\nmore", False)],
)
def test_only_an_ellipsis_of_the_tutorial_stands_for_other_text(output, is_match):
    assert tutorial.ShellCommand("", "a 1.5\n...\nend\n").matches(output) == is_match


def test_the_api_reference_is_fresh_and_describes_every_public_member():
    reference = make_api_reference.Reference()
    page = reference.page()
    assert reference.undocumented == []
    assert page == make_api_reference.PAGE.read_text(encoding="utf-8"), "run `make api`"
    for name in vdsim_ros.__all__:
        assert f"\n### {name}\n" in page

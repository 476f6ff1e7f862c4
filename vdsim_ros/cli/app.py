"""The `vdsim-ros` command. Each subcommand imports what it needs, so that the others start fast."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace as with_fields
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.stopping import StoppedError, StopRequest, exit_now
from vdsim_ros.ros.options import ARGUMENTS, parse_assignments, parse_options

app = typer.Typer(
    help="A repeatable vehicle simulator for ROS 2. Exit status: 0 done, 1 failed, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Scene = Annotated[str, Argument(metavar="SCENE", help="A file, or a shipped scene's name.")]
Strict = Annotated[
    bool, Option("--strict", help="Refuse unknown keys in Nav2's and Autoware's files too.")
]
_UP_HELP = "Start the sim node and the UDP bridges.\n\n\b\n" + "\n".join(
    f"{name + ':=':<15} {description}" for name, (_, description) in ARGUMENTS.items()
)


@contextmanager
def _native_output_to_stderr() -> Iterator[None]:
    """Fast DDS logs to stdout, where it would spoil a command's JSON."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _stay_on_this_host() -> None:
    if not os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE"):
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


@app.command(help=_UP_HELP)
def up(
    arguments: Annotated[list[str] | None, Argument(metavar="[NAME:=VALUE]...")] = None,
    or_headless: Annotated[
        bool, Option("--or-headless", help="Without ROS, run headless.")
    ] = False,
) -> None:
    """Start the same nodes as scene.launch.py."""
    stop = StopRequest()
    options = parse_assignments(arguments or [])
    _stay_on_this_host()
    from vdsim_ros.cli.run import run_up

    run_up(options, stop, or_headless=or_headless)


@app.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def realtime(
    context: typer.Context,
    scene: Annotated[str, Option("--scene", "--scenario", help="A file, or a shipped scene.")],
    cmd_port: Annotated[str, Option(help="Single-port mode; default 7001.")] = "",
    state_ip: Annotated[str, Option(help="Single-port mode; default 127.0.0.1.")] = "",
    state_port: Annotated[str, Option(help="Single-port mode; default 7002.")] = "",
    listen_ip: Annotated[str, Option(help="Default: loopback.")] = "",
    rate: Annotated[float | None, Option(help="Steps per second.")] = None,
    cmd_timeout: Annotated[float | None, Option(help="Seconds; 0 for no failsafe.")] = None,
    time_scale: Annotated[str, Option(help="1 is real time, 0 unpaced.")] = "",
    lockstep: Annotated[bool, Option("--lockstep", help="Wait for each STATE's answer.")] = False,
) -> None:
    """Serve a scene's UDP channels without ROS.

    --lugre, --no-lugre and --lugre=VALUE force the bristle model on or off in every tire.
    """
    stop = StopRequest()
    from vdsim_ros.cli.run import run_realtime

    texts = {"scene": scene, "cmd_port": cmd_port, "state_ip": state_ip, "state_port": state_port}
    texts |= {"listen_ip": listen_ip, "time_scale": time_scale, "lockstep": str(lockstep)}
    run_realtime(texts, context.args, stop, rate=rate, cmd_timeout=cmd_timeout)


@app.command()
def run(
    scene: Scene,
    out: Annotated[Path, Option(help="A new or empty folder for the results.")],
    duration: Annotated[float | None, Option(help="Seconds; default sim.t_end.")] = None,
    seed: Annotated[int | None, Option(help="Seeds the sensor noise.")] = None,
    replace: Annotated[bool, Option("--replace", help="Remove an earlier run.")] = False,
    strict: Strict = False,
    bag: Annotated[bool, Option("--bag", help="Record every topic into bag/.")] = False,
) -> None:
    """Run a scene headless; write a CSV for each agent, and summary.json."""
    stop = StopRequest()
    from vdsim_ros.cli.run import run_headless
    from vdsim_ros.scene.loader import load_scene

    if duration is not None and not 0 < duration <= 1e9:
        raise SceneError(f"expected seconds above 0, found {duration:g}", key="--duration")
    loaded = load_scene(scene, strict=strict, seed=seed, t_end=duration)
    run_headless(loaded, out, out / "bag" if bag else None, stop, replace=replace)


batch = typer.Typer(help="Campaigns.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(batch, name="batch")


@batch.command("run")
def batch_run(
    file: Annotated[str, Argument(metavar="FILE", help="A campaign, or one experiment.")],
    dry: Annotated[bool, Option("--dry", help="Check it and list its runs.")] = False,
    parallel: Annotated[
        int | None, Option("--parallel", "--jobs", min=1, help="The most worker processes.")
    ] = None,
    out: Annotated[Path | None, Option(help="Default: its output, or results/<name>.")] = None,
    resume: Annotated[bool, Option("--resume", help="Keep the runs that finished.")] = False,
    replace: Annotated[bool, Option("--replace", help="Remove earlier results.")] = False,
    scheduler: Annotated[str, Option(metavar="ADDRESS", help="Of a Dask cluster.")] = "",
    bag: Annotated[bool, Option("--bag", help="Record a bag of each run.")] = False,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
) -> None:
    """Run a campaign; write each run's CSV and scene, summary.csv, junit.xml and a report."""
    stop = None if dry else StopRequest()
    from vdsim_ros.batch.definition.campaign import load_campaign
    from vdsim_ros.cli.batch import list_runs, run_campaign

    if resume and replace:
        raise SceneError("--resume keeps what --replace removes; pass one of them")
    given = {"output": out, "parallel": parallel, "bag": bag}
    campaign = with_fields(load_campaign(file), **{k: v for k, v in given.items() if v})  # type: ignore[arg-type]
    if stop is None:
        list_runs(campaign)
    else:
        run_campaign(campaign, stop, scheduler, resume=resume, replace=replace, report=report)


@app.command()
def compare(
    presets: Annotated[list[str], Argument(metavar="VEHICLE...", help="Blueprints or files.")],
    maneuvers: Annotated[list[str] | None, Option(help="Of step_steer, skidpad, dlc.")] = None,
    tire: Annotated[str | None, Option(help="For all; default: each one's own.")] = None,
    level: Annotated[str | None, Option(help="For all; default: each one's own.")] = None,
    out: Annotated[Path | None, Option(help="A new folder, for a CSV and a picture.")] = None,
    plot: Annotated[bool, Option(help="Write compare.png.")] = True,
) -> None:
    """Put vehicles through a step steer, a skidpad and a lane change."""
    from vdsim_ros.cli.compare import compare_vehicles

    compare_vehicles(presets, maneuvers or [], tire, level, out, plot=plot)


@app.command()
def check(
    file: Annotated[str, Argument(metavar="FILE", help="Any file that can be named.")],
    as_json: Annotated[bool, Option("--json", help="Print every resolved value.")] = False,
    strict: Strict = False,
) -> None:
    """Validate a file and print what it resolves to."""
    from vdsim_ros.cli.check import check_file

    check_file(file, as_json=as_json, strict=strict)


@app.command()
def doctor(
    scene: Annotated[str, Option(help="Check this scene's packages and UDP ports too.")] = "",
    # Fast DDS may take 3 s to show a running node to a new one.
    seconds: Annotated[float, Option(min=0, max=3600, help="How long to listen.")] = 5.0,
    as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Explain, against the running ROS graph, why nothing moves."""
    _stay_on_this_host()
    from vdsim_ros.ros.doctor.examination import examine
    from vdsim_ros.ros.startup import domain_id
    from vdsim_ros.scene.loader import load_scene

    with _native_output_to_stderr():
        findings = examine(load_scene(scene) if scene else None, seconds)
    if as_json:
        print(json.dumps([finding._asdict() for finding in findings], indent=2))
    elif findings:
        print("\n\n".join(f"{finding.problem}.\n  {finding.cure}." for finding in findings))
    else:
        print(f"The simulator runs in ROS domain {domain_id()}, and nothing wrong was found.")
    raise typer.Exit(1 if findings else 0)


@app.command()
def view(
    port: Annotated[str, Option(help="Default: 8080, or the next that is free.")] = "",
    ip: Annotated[str, Option(help="Where it listens. Default: loopback.")] = "",
    folder: Annotated[str, Option("--dir", help="Where it saves. Default: scenes.")] = "",
) -> None:
    """Serve the browser view of the simulation in this ROS domain."""
    _stay_on_this_host()
    from vdsim_ros.ros.launcher.plan import view_arguments
    from vdsim_ros.ros.main import main as run_node

    options = parse_options({"view_port": port, "view_ip": ip, "view_dir": folder})
    os.environ.setdefault("RCUTILS_CONSOLE_OUTPUT_FORMAT", "{message}")
    logging.getLogger("vdsim_ros").handlers.clear()
    run_node("view", view_arguments(options))


@app.command()
def clearance(
    scene: Scene,
    picture: Annotated[Path, Option(help="A PNG file.")] = Path("clearance.png"),
    as_json: Annotated[bool, Option("--json", help="Print JSON, not a table.")] = False,
    must_pass: Annotated[
        bool, Option("--require-clear", help="Exit with 1 unless all is clear.")
    ] = False,
) -> None:
    """Show which goals each AMR can reach, and what each arm sweeps through."""
    from vdsim_ros.cli.clearance import report_clearance
    from vdsim_ros.scene.loader import load_scene

    is_clear = report_clearance(load_scene(scene), picture, as_json=as_json)
    raise typer.Exit(1 if must_pass and not is_clear else 0)


@app.command("map")
def map_(
    scene: Annotated[str, Argument(metavar="SCENE", help="A scene, or a world's file.")],
    out: Annotated[Path, Option(help="The folder for the maps.")],
    resolution: Annotated[float | None, Option(help="Of the grid; default 0.05 m.")] = None,
    height: Annotated[
        float | None, Option(help="Of the grid, above the ground; default: the lidar's.")
    ] = None,
    band: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="In its place, all between two heights."),
    ] = None,
    spacing: Annotated[
        float | None, Option(help="Of the cloud; default 0.1 m, and 0.2 m with cars.")
    ] = None,
    with_loose: Annotated[
        bool, Option("--with-loose", help="Include the obstacles that have a mass.")
    ] = False,
    grid: Annotated[bool, Option(help="Write the occupancy map.")] = True,
    cloud: Annotated[bool, Option(help="Write the point cloud.")] = True,
    replace: Annotated[bool, Option("--replace", help="Overwrite earlier maps.")] = False,
) -> None:
    """Write the world as a Nav2 occupancy map and as a PCD point cloud."""
    from vdsim_ros.cli.maps import MapOptions, write_maps
    from vdsim_ros.scene.loader import load_scene

    options = MapOptions(grid, cloud, resolution, height, band, spacing, with_loose, replace)
    options.check()
    write_maps(load_scene(scene), out, options)


@app.command()
def line(
    file: Annotated[str, Argument(metavar="FILE", help="Step times, as YAML or CSV.")],
    cycle: Annotated[float | None, Option(help="The target, in seconds.")] = None,
    chart: Annotated[Path, Option(help="An SVG file.")] = Path("line.svg"),
    as_json: Annotated[bool, Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Give a line's throughput, bottleneck, balance and fewest stations."""
    from vdsim_ros.cli.line import review_line

    review_line(file, cycle, chart, as_json=as_json)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    source: Annotated[str, Option("--from", help="The scene to copy.")] = "figure8",
) -> None:
    """Write an editable copy of a scene and of the files that it uses."""
    from vdsim_ros.results.folders import LockedFolder
    from vdsim_ros.scene.files.copy import copy_scene
    from vdsim_ros.scene.loader import load_scene

    scene = load_scene(source)
    with closing(LockedFolder(folder)):
        print(*copy_scene(scene, folder), sep="\n")


@app.command()
def catalog() -> None:
    """List the scenes, blueprints, parts and other files that can be named."""
    from vdsim_ros.cli.catalog import print_catalog

    print_catalog()


@app.command()
def schema() -> None:
    """Print the JSON Schema of scene files, with the keys of the installed plug-ins."""
    from vdsim_ros.formats.json_schema import json_schema
    from vdsim_ros.scene.keys import SceneFile

    print(json_schema(SceneFile), end="")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return level + record.getMessage()


def main() -> None:
    """The entry point."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log = logging.getLogger("vdsim_ros")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # A terminal that cannot show a file's name must not end the command.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="vdsim-ros")
    except StoppedError:
        exit_now(0)
    except (SceneError, RunError) as error:
        log.error("%s", error)
        exit_now(2 if isinstance(error, SceneError) else 1)
    except OSError as error:
        log.error("%s%s", f"{error.filename}: " if error.filename else "", error.strerror or error)
        exit_now(1)

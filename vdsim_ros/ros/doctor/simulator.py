"""Findings from what the sim node says about itself."""

from collections.abc import Iterator

from vdsim_ros.core.kinds import PROFILES
from vdsim_ros.messages.diagnostics import OK
from vdsim_ros.ros.doctor.finding import Finding, listed
from vdsim_ros.ros.doctor.survey import Survey


def uncommanded(survey: Survey) -> list[str]:
    """The external agents that no command reaches."""
    awaited = str(survey.values("pacing").get("awaited", ""))
    slow = survey.values("command rate")
    silent = [*survey.values("failsafe"), *survey.values("commands")]
    return [name for name in silent if name not in slow] + [awaited] * bool(awaited)


def simulator_findings(survey: Survey) -> Iterator[Finding]:
    """There are none without the simulator's diagnostics."""
    pacing = survey.values("pacing")
    if pacing.get("paused") == "True":
        yield Finding(
            "paused", "The simulation is paused", "Run `ros2 param set /sim paused false`"
        )
    elif awaited := pacing.get("awaited"):
        cure = "Answer each state with a command that carries its stamp"
        yield Finding("lockstep", f"Time stands, because lockstep waits for {awaited}", cure)
    elif silent := uncommanded(survey):
        cure = "Start its controller; a Nav2 or Autoware that runs may only lack a goal"
        yield Finding("no_commands", f"No commands reach {listed(silent)}", cure)
    for name, gap in survey.values("command rate").items():
        yield Finding(
            "slow_commands",
            f"{name} brakes between its commands: {gap}",
            "Send them more often, or raise sim.cmd_timeout in the scene",
        )
    for name in PROFILES:
        if status := survey.status(name):
            yield from map(Finding._make, PROFILES[name].findings(status._replace(name=name)))
    for name, kind, cure in (
        ("services", "missing_package", "Then restart the simulator, for its services"),
        ("physics", "diverged", "Reset the simulation, and lower sim.max_substep_dt"),
    ):
        if (status := survey.status(name)) and status.level != OK:
            yield Finding(kind, status.message[0].upper() + status.message[1:], cure)
    for status in survey.statuses.values():
        if status.name.endswith("dropped commands") and status.level != OK:
            reasons = listed(status.values.keys() - {"dropped"})
            problem = f"{status.name.partition(':')[0]} is dropping commands: {reasons}"
            yield Finding("dropped_commands", problem, "Its log has the cure for each reason")

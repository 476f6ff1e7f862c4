"""The `doctor` command."""

import json

from vdsim_ros.ros.doctor.examination import examine
from vdsim_ros.ros.startup import domain_id
from vdsim_ros.scene.loader import load_scene


def report_findings(scene: str, seconds: float, *, as_json: bool) -> int:
    """Returns the exit status: 1 if anything was found."""
    findings = examine(load_scene(scene) if scene else None, seconds)
    if as_json:
        print(json.dumps([finding._asdict() for finding in findings], indent=2))
    elif findings:
        print("\n\n".join(f"{finding.problem}.\n  {finding.cure}." for finding in findings))
    else:
        print(f"The simulator runs in ROS domain {domain_id()}, and nothing wrong was found.")
    return int(bool(findings))

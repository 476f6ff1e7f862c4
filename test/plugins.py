"""Installs a plug-in as pip would, for the processes that a test starts."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from builders import write


def install(monkeypatch, source, **groups):
    """`groups` is such as `sensors={"range_finder": "RangeFinder"}`, of the one file `source`."""
    site, module = Path("site-packages").absolute(), Path(source).stem
    write(site / f"{module}.py", Path(source).read_text())
    points = "".join(
        f"[vdsim_ros.{group}]\n" + "".join(f"{k} = {module}:{v}\n" for k, v in kinds.items())
        for group, kinds in groups.items()
    )
    write(site / f"{module}-1.dist-info/entry_points.txt", points)
    write(site / f"{module}-1.dist-info/METADATA", f"Name: {module}\nVersion: 1\n")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)


def run_python(code):
    """In a new process, which finds the plug-ins. Returns what it prints."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout

import os
import signal

import pytest
from hypothesis import HealthCheck, settings

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# Its threads would spin at the start of each of the hundreds of processes that tests start.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would each program that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    settings.register_profile(
        "seeded",
        derandomize=True,
        deadline=None,
        database=None,
        max_examples=500,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Browsers draw in software and would starve each other, so one worker takes all their tests.

    It first takes those that run alone, before the other workers start a ROS process.
    """
    for item in items:
        if item.get_closest_marker("dds_ports") or "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("one_at_a_time"))
    items.sort(
        key=lambda item: (
            not item.get_closest_marker("dds_ports"),
            item.path.stem != "test_packaging",  # the slowest, which would otherwise end last
        )
    )


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path_factory, monkeypatch):
    """Relative files are also tried from the working directory."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))

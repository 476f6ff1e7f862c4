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


def pytest_collection_modifyitems(items):
    """Those that run alone would wait for other live tests, and the wheel's would finish last."""
    items.sort(
        key=lambda item: (
            not (item.get_closest_marker("dds_ports") or item.path.stem == "test_packaging")
        )
    )


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path_factory, monkeypatch):
    """Relative files are also tried from the working directory."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))

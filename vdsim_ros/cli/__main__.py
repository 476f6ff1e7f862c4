"""`python -m vdsim_ros.cli`."""

from vdsim_ros.cli.app import main

main()

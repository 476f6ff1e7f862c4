"""The nodes, and the process list that the launch file and `up` share."""

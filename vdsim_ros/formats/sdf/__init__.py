"""SDF worlds and models of Gazebo Classic and gz, read into plain data."""

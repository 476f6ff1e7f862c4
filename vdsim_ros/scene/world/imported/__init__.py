"""The scene key `world`: Gazebo worlds and floor plans, read into obstacles."""

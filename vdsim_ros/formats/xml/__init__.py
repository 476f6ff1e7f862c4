"""XML as ROS and Gazebo use it: its elements, xacro, and the URIs by which it names files."""

"""What each ROS stack expects of an agent."""

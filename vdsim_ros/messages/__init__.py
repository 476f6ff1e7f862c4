"""Message layouts and their CDR bytes, without ROS."""

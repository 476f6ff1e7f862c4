"""What `up` and the launch files share."""

"""Topic names, types, QoS, frames and serialised bytes. Needs no ROS installation."""

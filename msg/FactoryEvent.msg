# One line of a factory's event log.

std_msgs/Header header  # simulation time
string kind             # such as issued, read, picked or delivered
string order            # may be empty
string who              # a robot or a piece of equipment
string detail

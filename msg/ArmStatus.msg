# What an arm is doing.

std_msgs/Header header   # simulation time; its base frame
string state             # idle, working, waiting, blocked; or under commands: moving, jogging, manual
string reason            # why it stands, or why it refused the last command
geometry_msgs/Pose tool  # the tool point
string holds             # the order whose cargo it holds, or empty
string[] poses           # those that it has been taught

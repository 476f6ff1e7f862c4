# Every agent of the scene at one step, in scene order.

std_msgs/Header header
string[] names         # names[i] is the namespace of states[i]
VehicleState[] states

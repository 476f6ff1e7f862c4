# A raw sample on its way from the sim node to a UDP bridge, on a hidden topic.
# Read the sensor's standard message instead.

std_msgs/Header header
float64[6] channels

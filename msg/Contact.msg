# An agent has begun to touch something. One message for each time, and for each pair of agents.

std_msgs/Header header        # simulation time; frame "map"
string agent                  # its name
string other                  # an agent's name, an obstacle's id, or "map"
string kind                   # "agent", "obstacle", or "map" for an occupancy map's walls
geometry_msgs/Point position  # where they touch [m]
float64 speed                 # of the agent's base_link, relative to the other [m/s]

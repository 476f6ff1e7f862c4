# An agent has begun to touch something. One message for each time, and for each pair of agents.

std_msgs/Header header        # simulation time; frame "map"
string agent                  # its name, or an arm's
string other                  # an agent's or an arm's name, an obstacle's id, or else the kind
string kind                   # agent, obstacle, map (an occupancy map's walls), arm, cargo or floor
geometry_msgs/Point position  # where they touch [m]
float64 speed                 # of the agent's base_link, relative to the other [m/s]

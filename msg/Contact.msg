# An agent has begun to touch something. One message for each time, and for each pair of agents.

std_msgs/Header header        # simulation time; frame "map"
string agent                  # its name, or an arm's
string other                  # an agent's or an arm's name, an obstacle's id, or else the kind
string kind                   # agent, obstacle, map (an occupancy map's walls), arm, cargo or floor
geometry_msgs/Point position  # where they touch [m]
float64 speed                 # of the agent's base_link, relative to the other [m/s]
geometry_msgs/Vector3 normal  # a unit vector, from the other towards the agent
float64 depth                 # how far they overlap along the normal [m]
float64 closing_speed         # at which the two points met, along the normal [m/s]
float64 impulse               # of the impact; 0 where one passes through the other [N s]

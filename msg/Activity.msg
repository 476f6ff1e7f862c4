# What a robot or a piece of equipment is doing for a factory.

string name
string state
string reason  # why it stands

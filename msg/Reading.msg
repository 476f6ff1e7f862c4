# What a station camera last read.

std_msgs/Header header  # simulation time; its optical frame
string text             # of the QR code; empty if none was read
string color            # or "unsure"
float64 confidence      # from 0 to 1
string problem          # why the cargo waits; empty if it was recognised

# Two rooms of 4 by 6 m, with two doors between them and a pillar in each.
image: rooms.png
resolution: 0.05
origin: [-4.2, -3.2, 0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196

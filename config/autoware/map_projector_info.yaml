# The 100 km square that holds Tokyo.
projector_type: MGRS
vertical_datum: WGS84
mgrs_grid: 54SUE

id: tire.generic_mf2002
type: tire
schema: pacejka_mf96_v1
version: 1
label: Road tire from a .tir file
body:
  backend: mf2002
  tir_path: parts/tire/generic_mf2002.tir
  rolling_resistance: 0.011
  tire_vertical_stiffness: 230000  # N/m
  relaxation_length_lat: 0.5       # m
  relaxation_length_long: 0.2      # m
  lugre: {enabled: false}

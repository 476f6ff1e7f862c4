id: tire.default_pacejka
type: tire
schema: pacejka_mf96_v1
version: 1
label: All-season road tire
body:
  B_long: 16                                          # Magic Formula stiffness
  C_long: 1.4                                         # shape
  D_long: 1.0                                         # peak, as a share of mu Fz
  E_long: 0.4                                         # curvature
  B_lat: 9.5
  C_lat: 1.35
  D_lat: 0.97
  E_lat: -0.6
  mu_nominal: 1.0
  Fz_nominal: 4000                                    # N
  load_sensitivity: 0.12                              # grip lost at twice the nominal load
  rolling_resistance: 0.011
  pneumatic_trail: 0.03                               # m
  camber_stiffness: 0.9                               # per rad, as a share of mu Fz
  lugre: {enabled: true, sigma0: 200000, m_eff: 100}  # N/m, kg

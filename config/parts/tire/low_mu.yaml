id: tire.low_mu
type: tire
schema: pacejka_mf96_v1
version: 1
label: Road tire on packed snow
body:
  B_long: 10                                          # Magic Formula stiffness
  C_long: 1.45                                        # shape
  D_long: 1.0                                         # peak, as a share of mu Fz
  E_long: 0.7                                         # curvature
  B_lat: 9
  C_lat: 1.25
  D_lat: 0.95
  E_lat: -0.3
  mu_nominal: 0.35
  Fz_nominal: 4000                                    # N
  load_sensitivity: 0.06                              # grip lost at twice the nominal load
  rolling_resistance: 0.02
  pneumatic_trail: 0.03                               # m
  camber_stiffness: 0.9                               # per rad, as a share of mu Fz
  lugre: {enabled: true, sigma0: 150000, m_eff: 100}  # N/m, kg

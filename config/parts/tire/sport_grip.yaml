id: tire.sport_grip
type: tire
schema: pacejka_mf96_v1
version: 1
label: Summer performance tire
body:
  B_long: 17                                          # Magic Formula stiffness
  C_long: 1.42                                        # shape
  D_long: 1.0                                         # peak, as a share of mu Fz
  E_long: 0.4                                         # curvature
  B_lat: 11
  C_lat: 1.35
  D_lat: 0.98
  E_lat: -0.7
  mu_nominal: 1.15
  Fz_nominal: 4000                                    # N
  load_sensitivity: 0.1                               # grip lost at twice the nominal load
  rolling_resistance: 0.012
  pneumatic_trail: 0.03                               # m
  camber_stiffness: 1.0                               # per rad, as a share of mu Fz
  lugre: {enabled: true, sigma0: 220000, m_eff: 100}  # N/m, kg

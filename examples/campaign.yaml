# vdsim-ros batch run examples/campaign.yaml
name: fdr_vs_surface
runs:
  - scenario: skidpad
  - sweep:
      base: skidpad
      grid: {vehicle.final_drive_ratio: [4.0, 5.0, 6.0], mu: [0.8, 1.0], maneuver.v: [25, 30]}
  - monte_carlo:
      base: skidpad
      n: 200
      vary:
        vehicle.mass: {dist: normal, mean: 1500, std: 50}
        mu: {dist: uniform, lo: 0.7, hi: 1.0}
metrics: [lap_time, peak_ay, understeer_K, max_Fz]
output: results/fdr_vs_surface/
parallel: 8
duration: 40

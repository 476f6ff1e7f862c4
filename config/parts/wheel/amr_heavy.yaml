id: wheel.amr_heavy
type: wheel
schema: amr_wheel_v1
version: 1
label: Wheels of amr.heavy
body:
  wheel_radius: 0.11  # m
  wheel_separation: 0.8

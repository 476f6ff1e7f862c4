id: wheel.amr_small
type: wheel
schema: amr_wheel_v1
version: 1
label: Wheels of amr.small
body:
  wheel_radius: 0.033  # m
  wheel_separation: 0.287

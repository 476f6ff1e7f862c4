id: wheel.amr_standard
type: wheel
schema: amr_wheel_v1
version: 1
label: Wheels of amr.standard
body:
  wheel_radius: 0.1  # m
  wheel_separation: 0.52

id: body.amr_heavy
type: body
schema: amr_body_v1
version: 1
label: Body of amr.heavy
body:
  length: 1.35  # m
  width: 0.91
  height: 0.32  # m, from the floor to the deck
  mass: 240  # kg, without cargo
  rated_payload_kg: 1000

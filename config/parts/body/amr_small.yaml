id: body.amr_small
type: body
schema: amr_body_v1
version: 1
label: Body of amr.small
body:
  length: 0.281  # m
  width: 0.306
  height: 0.141  # m, from the floor to the deck
  mass: 1.8  # kg, without cargo
  rated_payload_kg: 5

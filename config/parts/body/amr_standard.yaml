id: body.amr_standard
type: body
schema: amr_body_v1
version: 1
label: Body of amr.standard
body:
  length: 0.9  # m
  width: 0.6
  height: 0.3  # m, from the floor to the deck
  mass: 70  # kg, without cargo
  rated_payload_kg: 150

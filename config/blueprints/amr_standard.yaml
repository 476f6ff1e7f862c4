id: amr.standard
version: 1
label: Deck AMR for 150 kg
parts:
  body: body.amr_standard
  motor: motor.amr_standard
  wheel: wheel.amr_standard

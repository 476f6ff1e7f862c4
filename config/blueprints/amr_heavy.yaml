id: amr.heavy
version: 1
label: Pallet AMR for 1,000 kg
parts:
  body: body.amr_heavy
  motor: motor.amr_heavy
  wheel: wheel.amr_heavy

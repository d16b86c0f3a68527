# PeriGender V2: the recipe of the shipped weights.
data: data/celeba
layout: celeba
balance: true
run: runs/periocular-gender
steps: 1500
optimizer: muon
learning_rate: 8.0e-3
head_rate: 0.5
weight_decay: 0.1
validate_every: 750
shape:
  backbone: perigender-v2
  region: periocular
  traits: [gender]

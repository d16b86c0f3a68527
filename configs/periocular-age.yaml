# PeriAge V2: the recipe of the shipped weights.
run: runs/periocular-age
steps: 2000
optimizer: muon
learning_rate: 8.0e-3
head_rate: 0.5
weight_decay: 0.1
validate_every: 1000
shape:
  backbone: periage-v2
  region: periocular
  traits: [age]

# A baseline for age from the eye region.
run: runs/periocular-age-resnet50
steps: 500
learning_rate: 1.5e-3
validate_every: 500
shape:
  backbone: resnet50.a1_in1k
  region: periocular
  traits: [age]

# A baseline for gender from the eye region.
data: data/celeba
layout: celeba
balance: true
run: runs/periocular-gender-resnet34
steps: 500
learning_rate: 1.5e-3
validate_every: 500
shape:
  backbone: resnet34.a1_in1k
  region: periocular
  traits: [gender]

# PeriAgeResNet34: the stages of a pretrained ResNet34 feed a multi-scale head. Its budget is the plain one's.
run: runs/periocular-age-hybrid
steps: 500
learning_rate: 1.5e-3
validate_every: 500
shape:
  backbone: periage-resnet34
  region: periocular
  traits: [age]

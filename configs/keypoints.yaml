# The recipe of the shipped weights, which is also the default.
data: data/lfpw
run: runs/keypoints
start_from: null
seed: 0
steps: 900
batch_size: 24
accumulate: 1
optimizer: adamw
learning_rate: 0.005
weight_decay: 0.05
warmup_steps: 50
max_grad_norm: 5.0
validate_every: 300
max_minutes: null
precision: auto
workers: 0
trackers: []
layout: ibug
shape:
  network: resnet18
  scheme: ibug
rotation: 15.0

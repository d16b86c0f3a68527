# The recipe of the shipped weights, which is also the default.
data: data/celeba
run: runs/attributes
start_from: null
seed: 0
steps: 1000
batch_size: 192
optimizer: muon
learning_rate: 0.003
weight_decay: 0.2
warmup_steps: 50
max_grad_norm: 1.0
validate_every: 500
max_minutes: null
precision: auto
workers: 0
branch: null
damaged_views: 2
clean_share: 0.8
shape:
  members: 5
  width: 96
  dropout: 0.25

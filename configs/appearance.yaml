# The student on its own: the default, and the control for claims about distillation.
data: data/utkface
run: runs/appearance
start_from: null
seed: 0
steps: 1200
batch_size: 64
accumulate: 1
optimizer: adamw
learning_rate: 0.0015
weight_decay: 0.05
warmup_steps: 50
max_grad_norm: 5.0
validate_every: 600
max_minutes: null
precision: auto
workers: 0
trackers: []
layout: utkface
shape:
  backbone: mobilenetv2_100.ra_in1k
  region: face
  traits:
  - age
  - gender
  - race
  dropout: 0.2
head_rate: 2.0
frozen_through: null
balance: false
validation_faces: 2000
teacher: null
alpha: 0.7
temperature: 3.0

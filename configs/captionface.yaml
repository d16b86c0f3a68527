# The recipe of the shipped weights, which is also the default.
data: data/celeba
run: runs/captionface
start_from: null
seed: 0
steps: 450
batch_size: 256
optimizer: muon
learning_rate: 0.002
weight_decay: 0.1
warmup_steps: 30
max_grad_norm: 1.0
validate_every: 225
max_minutes: null
precision: auto
workers: 0
branch: null
damaged_views: 2
clean_share: 0.5
drop_captions: 0.4
swap_captions: 0.1
shape:
  width: 256
  heads: 4
  dropout: 0.2
  fusion: attention
losses:
  global_alignment: 1.0
  local_alignment: 1.0
  identity: 1.0
  adaptation: 1.0
  attributes: 12.0
  fusion: 3.0
  tail: 30.0
  anchor: 40.0
  crowding: 1.0
options:
  global_temperature: 0.07
  local_temperature: 0.05
  local_sharpness: 10.0
  local_group: 16
  identity_scale: 16.0
  adaptation_temperature: 2.0
  fusion_scale: 32.0
  fusion_margin: 0.25
  focal_gamma: 2.0
  tail_share: 0.003
  tail_softness: 0.05

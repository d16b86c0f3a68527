# The first stage of the shipped weights, which is also the default.
data: data/celeba
run: runs/gptface
start_from: null
seed: 0
steps: 3300
batch_size: 32
accumulate: 1
optimizer: muon
learning_rate: 0.002
weight_decay: 0.05
warmup_steps: 50
max_grad_norm: 1.0
validate_every: 550
max_minutes: null
precision: auto
workers: 0
trackers: []
layout: celeba
texts: mmceleba
encoder: sface
branch: null
cache_features: true
damaged_views: 2
further_views: []
clean_share: 0.7
projection_steps: 900
projection_batch_size: 128
projection_rate: 0.3
unfreeze_at: 0.375
gpt2_rate: 0.05
whole_vocabulary: false
without_words:
- attractive
validation_faces: 320
shape:
  width: 256
  heads: 4
  cross_width: 128
  cross_heads: 4
  layers: 12
  dropout: 0.2
  tune_gpt2: false
losses:
  next_token: 1.0
  attributes: 0.2
  labels: 3.0
consensus: null

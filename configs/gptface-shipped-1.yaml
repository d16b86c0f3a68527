# The first stage of the shipped weights, in about 40 minutes of one core. The estimates are drawn from labels, so no appearance model is needed.
run: runs/gptface-shipped-1
max_faces: 3000
damaged_views: 0
clean_share: 1
steps: 1200
validate_every: 1200
validation_faces: 96
batch_size: 32
accumulate: 2
learning_rate: 0.004
warmup_steps: 20
anneal_to_budget: true
projection_steps: 0
estimates: appearance
styles:
  simulated: true
  plain: 0.5
  face2text: 0.04
  recombined: 0.8
shape:
  layers: 3
  width: 192
  heads: 6
  cross_width: 192
  cross_heads: 6
  adapter_width: 192
  dropout: 0.1
losses:
  labels: 0.5
consensus:
  statement: 0.2
  doubt: 0.6
  length: 0.87
  temperature: 0.01

# The second stage of the shipped weights: mostly the plain style, at a low rate.
run: runs/gptface-shipped-2
start_from: runs/gptface-shipped-1/best.safetensors
seed: 1
max_faces: 3000
damaged_views: 0
clean_share: 1
steps: 200
validate_every: 200
validation_faces: 96
batch_size: 32
accumulate: 2
learning_rate: 0.0008
warmup_steps: 10
anneal_to_budget: true
projection_steps: 0
estimates: appearance
styles:
  simulated: true
  plain: 0.75
  face2text: 0
  recombined: 0.7
losses:
  labels: 0.5
consensus:
  statement: 0.2
  doubt: 0.6
  length: 0.87
  temperature: 0.01

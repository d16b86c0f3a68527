# The last stage of the shipped weights: the appearance model's own estimates, whose findings combine otherwise.
run: runs/gptface-shipped-3
start_from: runs/gptface-shipped-2/best.safetensors
seed: 2
fairface: data/fairface
further_faces: 1000
max_faces: 3000
damaged_views: 0
clean_share: 1
steps: 200
validate_every: 200
validation_faces: 96
batch_size: 32
accumulate: 2
learning_rate: 0.001
warmup_steps: 10
anneal_to_budget: true
projection_steps: 0
estimates: appearance
styles:
  simulated: false
  plain: 0.8
  face2text: 0
  recombined: 0.35
losses:
  labels: 0.5
consensus:
  statement: 0.2
  doubt: 0.6
  length: 0.87
  temperature: 0.01

# Run it after gptface.yaml, to train the style "celeba" towards BLEU-4.
run: runs/gptface-consensus
start_from: runs/gptface/best.safetensors
seed: 1
steps: 500
learning_rate: 0.001
warmup_steps: 20
validate_every: 500
validation_faces: 640
projection_steps: 0
projection_rate: 0.1
consensus:
  statement: 0.35
  doubt: 0.48
  length: 1.0
  temperature: 0.035

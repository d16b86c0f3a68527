# The second stage of the shipped branch: run it after branch.yaml.
run: runs/branch-further
start_from: runs/branch/best.safetensors
seed: 1
steps: 5600
learning_rate: 0.009
validate_every: 800
contrast: 0.3

# The recipe of the shipped weights. It needs a GPU; branch.yaml suits a CPU.
run: runs/branch-gpu
fairface: data/fairface
utkface: data/utkface
wider: data/wider
steps: 12000
batch_size: 512
warmup_steps: 100
validate_every: 1000
validation_faces: 4200
workers: 7
frozen_layers: 3
contrast: 0.3
anneal_to_budget: true

# The last stage of the shipped branch: run it after branch.yaml.
run: runs/branch-further
start_from: runs/branch/best.safetensors
fairface: data/fairface
utkface: data/utkface
wider: data/wider
seed: 1
steps: 1600
accumulate: 4
learning_rate: 0.009
validate_every: 800
contrast: 0.3

# The portrait's stream of the shipped weights. Run it after portrait-encoder.yaml.
run: runs/portrait-distilled
steps: 4000
validate_every: 2000
max_minutes: 52  # the shipped stream reached step 3,156 in this time
anneal_to_budget: true
teachers:
  - runs/portrait-encoder/best.safetensors
  - captionface/weights/expression.safetensors

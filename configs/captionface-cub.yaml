# The same alignment and fusion, for birds. Score it with captionface evaluate cub.
data: data/cub
run: runs/captionface-cub
layout: cub
encoder: timm:resnet18.a1_in1k
steps: 200
batch_size: 128
validate_every: 50
warmup_steps: 10
damaged_views: 4
clean_share: 0.2
losses:
  attributes: 0
  tail: 0
  anchor: 0
  crowding: 0

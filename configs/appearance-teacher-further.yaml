# The teacher's second stage. These ImageNet weights are large, and barely move at the first one's rate.
run: runs/appearance-teacher-further
start_from: runs/appearance-teacher/best.safetensors
seed: 1
steps: 1100
validate_every: 550
learning_rate: 3.0e-3
head_rate: 0.5
frozen_through: maxpool
shape:
  backbone: resnet50.a1_in1k

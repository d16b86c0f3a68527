# The teacher. These ImageNet weights are large, and barely move at the student's learning rate.
run: runs/appearance-teacher
steps: 1500
validate_every: 750
learning_rate: 3.0e-3
head_rate: 0.7
frozen_through: maxpool
shape:
  backbone: resnet50.a1_in1k

# The first stage of the teacher.
run: runs/appearance-teacher
steps: 1600
validate_every: 400
learning_rate: 6.0e-4
head_rate: 4
frozen_through: layer1
shape:
  backbone: resnet50.a1_in1k

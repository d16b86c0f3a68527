# A larger teacher, for a GPU. These ImageNet weights are large, and need a high learning rate.
run: runs/portrait-resnet50
stream: resnet50.a1_in1k
frozen_up_to: null
steps: 5000
batch_size: 256
validate_every: 1000
learning_rate: 2.0e-3
head_rate: 0.4

# A larger teacher, for a GPU. Its early layers barely move, so that it keeps what it learnt without labels.
run: runs/portrait-dinov2
stream: facebook/dinov2-small
frozen_up_to: null
steps: 5000
batch_size: 256
validate_every: 1000
learning_rate: 1.6e-4
first_layer_rate: 0.15
head_rate: 5

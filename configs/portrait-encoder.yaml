# The stream on the face encoder's features. It is the portrait stream's teacher too.
run: runs/portrait-encoder
stream: encoder
fer2013: null  # too poor for the encoder; the expression network passes on what it learnt there
teachers: [captionface/weights/expression.safetensors]
steps: 2000
batch_size: 256
accumulate: 1
optimizer: muon
learning_rate: 0.003
head_rate: 1
weight_decay: 0.2
validate_every: 1000

# The paper's design: AdaFace, BERT that is frozen at first and then tuned, its loss weights, and nothing of ours.
# Change encoder, text_encoder or texts for its other tables. The budget and the learning rates are ours. It needs a GPU.
run: runs/captionface-paper
encoder: adaface-ir18
text_encoder: google-bert/bert-base-uncased
tune_text_from: 0.25
text_rate: 0.1
steps: 8000
batch_size: 128
validate_every: 500
optimizer: adamw
learning_rate: 2.0e-4
weight_decay: 0.01
drop_captions: 0
swap_captions: 0
losses:
  fusion: 3
  attributes: 12
  tail: 0
  anchor: 0
  crowding: 0

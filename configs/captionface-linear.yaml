# The baseline: a linear layer on the encoder's vector and MiniLM's caption, trained by the identity losses alone.
run: runs/captionface-linear
shape:
  fusion: linear
losses:
  global_alignment: 0
  local_alignment: 0
  identity: 0
  adaptation: 0
  attributes: 0
  crowding: 0

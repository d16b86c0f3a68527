# A small network for the nose tip alone.
data: data/imm
run: runs/keypoints-nose
layout: imm
steps: 600
learning_rate: 2.0e-3
shape:
  network: small
  scheme: nose

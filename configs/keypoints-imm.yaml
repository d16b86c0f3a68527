# A deeper network for IMM's 58 points.
data: data/imm
run: runs/keypoints-imm
layout: imm
optimizer: muon
learning_rate: 4.0e-3
shape:
  network: deep
  scheme: imm

# The paper's design: full-width cross-attention to the encoder's features alone, the data's own captions, GPT-2's
# whole vocabulary, and GPT-2 unfrozen after 3 of 8 epochs.
# GPT-2, the cross-attention and the frozen AdaFace make its 177M parameters; the projection network comes on top.
# The learning rates are ours. Its weights are too large to ship, and it needs a GPU.
run: runs/gptface-paper
encoder: adaface-ir18
steps: 9500  # 8 epochs of 38,000 photos
batch_size: 32
optimizer: adamw
learning_rate: 2.0e-4
projection_steps: 0
projection_rate: 1
unfreeze_at: 0.375
gpt2_rate: 0.1
whole_vocabulary: true
without_words: []
estimates: none
shape:
  width: 768
  heads: 12
  cross_width: 768
  cross_heads: 12
  tune_gpt2: true
losses:
  labels: 0

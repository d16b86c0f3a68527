# A small network on the vectors of AI Blitz's embeddings,label table.
data: data/blitz/train.csv
run: runs/expression-blitz
input: given
steps: 500
optimizer: adamw
learning_rate: 2.0e-3
validate_every: 100

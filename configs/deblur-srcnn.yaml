# The baseline, with the shipped network's steps and blurs. It sees 13 pixels across, so a small window serves it.
# It gets no sharp samples: it cannot tell them from blurred ones, and with them it learns to change nothing.
run: runs/deblur-srcnn
network: srcnn
window: 32
sharp_share: 0

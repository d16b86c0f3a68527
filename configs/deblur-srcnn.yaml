# The baseline, with the shipped network's steps and blurs. It sees 13 pixels across, so a small window serves it.
run: runs/deblur-srcnn
network: srcnn
window: 32

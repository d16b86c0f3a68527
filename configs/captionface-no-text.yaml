# The control for claims about captions: the shipped recipe, but the fusion never gets a caption.
run: runs/captionface-no-text
drop_captions: 1
losses:
  global_alignment: 0
  local_alignment: 0
  adaptation: 0

# The control for claims about auxiliary encoders: a fusion that sees many covered faces. Add auxiliary=[NAME] to it.
run: runs/captionface-occlusion
steps: 150
validate_every: 150
damaged_views: 1
further_views: [occlusion]
clean_share: 0.34

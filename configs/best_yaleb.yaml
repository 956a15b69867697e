# Identity on Extended Yale B under lighting that training never saw, with no pretrained network.
#
# The settings were chosen on subsets 2 and 3 and on side lighting simulated from them, never on
# subsets 4 and 5; docs/methods.md says how.
dataset: {name: yaleb, size: 126x144}
label: subject

preprocess:
  - {name: tan_triggs, tau: 1}  # a low ceiling, so that the edge of a shadow counts for little
method:
  name: combined
  parts: [pixels, gabor]
classifier: {name: nearest, distance: cosine}

folds: {train: {subset: 1}}     # light within 12 degrees of the camera
report_by: subset
development: [2, 3]             # these helped to choose the settings, so are no test of them

"""The pose model, and the ways to train it. In reading order:

model        the method: two networks, their objective, and from an image to a pose
unet         the layers of both networks
heatmaps     from a place to a heatmap, and back
crops        squares of an image
solving      from keypoints to a pose
batches      what the networks learn from
photometric  changes to its brightness
learner      the Lightning module, with adaptation's own labels
training     one method's course
fitting      all methods' training, as a pipeline's step
weights      trained networks on disk
estimator    `PoseEstimator`, which predicts
"""

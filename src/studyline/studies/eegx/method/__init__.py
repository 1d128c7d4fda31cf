"""The encoder, its pretraining and fine-tuning, and the trained model. In reading order:

model           the method: the encoder, the autoencoder and the objective
dictionary      DiCT's kernels, and the fused gradient of its loss
pretraining     the loop around that objective
weights         networks on disk
classifier      the encoder under a linear head
covariance      the linear model that is added to it
combination     how far each of the two is trusted
fine_tuning     training both on a task
final           the model that a pipeline leaves
estimator       `EegX`, which embeds and predicts
new_recordings  its way through a user's files
"""

"""The policy and its baselines.

frames      the state's features, and chunks of actions between the robot's units and −1 to 1
tokens      bins, and the layers that read and write them
trunk       the network that every head shares
tweedie     E0: its noise, its posterior and its two samplers
heads       the released variant, and the baselines
viewpoint   images from a turned camera
pretrained  frozen encoders of images and text
encoder     an observation as one vector
network     all of these, in one file on disk
training    the fit
policy      `reset` and `act`
nearest     the baseline that replays demonstrations
"""

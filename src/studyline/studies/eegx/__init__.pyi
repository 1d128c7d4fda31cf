from .method.estimator import EegX as EegX

from .method.policy import Policy as Policy

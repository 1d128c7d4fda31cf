from .method.facts import additions as additions
from .tools.using import Rewriter as Rewriter

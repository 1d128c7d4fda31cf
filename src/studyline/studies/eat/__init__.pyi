from .method.compact import CompactModel as CompactModel
from .method.compact import Completion as Completion

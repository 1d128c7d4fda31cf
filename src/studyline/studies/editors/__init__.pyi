from .tools.using import Editors as Editors

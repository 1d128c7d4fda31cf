from .data.datasets import recordings as recordings
from .data.windows import Layout as Layout
from .data.windows import Windows as Windows
from .evaluation.backbones.contract import UnsuitableError as UnsuitableError
from .evaluation.benchmark_task import BenchmarkTask as BenchmarkTask
from .evaluation.probing import probe as probe
from .evaluation.scoring import unreviewed_warning as unreviewed_warning
from .method.auditing import audit as audit
from .settings import Backbone as Backbone
from .settings import Dataset as Dataset
from .settings import NeurodocSettings as NeurodocSettings
from .settings import Preprocessing as Preprocessing  # type: ignore[attr-defined]
from .settings import ReportSettings as ReportSettings
from .tools.draft import draft_entry as draft_entry
from .tools.draft import drafted_band as drafted_band
from .tools.notebook import load_task as load_task

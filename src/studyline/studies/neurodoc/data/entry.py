"""An entry: a folder with a task document and its kernel."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Self

from studyline.errors import InputError
from studyline.hashing import hash_text, is_clutter
from studyline.settings import parse
from studyline.studies.neurodoc.data.document import DOCUMENT, Document
from studyline.studies.neurodoc.data.kernel import Kernel
from studyline.yaml_files import parse_yaml

KERNEL_YAML, KERNEL_PYTHON = "kernel.yaml", "kernel.py"
_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Entry:
    """Its files are read once, so that what is hashed is what is checked and run."""

    text: str
    kernel_text: str
    python: bytes | None = None
    strays: tuple[str, ...] = field(default=(), compare=False)
    """Whatever else its folder holds."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        python = _read(folder / KERNEL_PYTHON).encode() if (folder / KERNEL_PYTHON).exists() else None
        own = (DOCUMENT, KERNEL_YAML, KERNEL_PYTHON, "__pycache__")
        strays = sorted(
            each.name for each in folder.glob("*[!~]") if each.name not in own and not is_clutter(each.name)
        )
        return cls(_read(folder / DOCUMENT), _read(folder / KERNEL_YAML), python, tuple(strays))

    @property
    def files(self) -> dict[str, str]:
        python = {} if self.python is None else {KERNEL_PYTHON: self.python.decode()}
        return {DOCUMENT: self.text, KERNEL_YAML: self.kernel_text} | python

    def write(self, folder: Path) -> None:
        """Each file in one step."""
        if len(self.text.encode()) > _MOST_BYTES:
            raise InputError(f"{DOCUMENT} would pass 1 MB, since the recordings have too many different events.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in self.files.items():
                if not (folder / name).exists() or _read(folder / name) != text:
                    (unfinished := folder / f".{name}.new").write_bytes(text.encode())
                    unfinished.replace(folder / name)
        except OSError as error:
            raise InputError(f"{folder}: cannot be written: {error.strerror}.") from None

    @cached_property
    def document(self) -> Document:
        return Document.parse(self.text)

    @cached_property
    def kernel(self) -> Kernel:
        return parse(Kernel, parse_yaml(self.kernel_text, KERNEL_YAML), KERNEL_YAML)

    @property
    def kernel_hash(self) -> str:
        own = hash_text(self.kernel_text)
        return own if self.python is None else hash_text(own + sha256(self.python).hexdigest())


def _read(file: Path) -> str:
    """With plain line ends, so that a checkout on Windows has the same hashes."""
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise InputError(f"{file}: larger than 1 MB. Expected a short text.")
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        advice = "`studyline neurodoc draft` makes an entry."
        raise InputError(f"{file}: cannot be read: {error.strerror}. {advice}") from None

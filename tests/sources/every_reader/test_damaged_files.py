"""Every reader, on damaged files and on files as people save them."""

import codecs
import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from studyline.errors import InputError

READERS = runpy.run_path(str(Path(__file__).with_name("readers.py")))["READERS"]
OTHER_KIND = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n" + bytes(range(255))
CLUTTER = ("._{}", "~${}", ".ipynb_checkpoints/{}", ".DS_Store", "Thumbs.db")
FIXED_NAMES = ("eeg bids", "ecg header", "ecg signal", "ecg marks", "pose labels", "lerobot", "shots hdf5")
FIXED_NAMES += ("shots names", "egeo esci", "neurodoc")


class Trial:
    def __init__(self, name, folder):
        self.name, self.reader = name, READERS[name]
        self.file = folder / self.reader.file
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.reader.write(self.file)
        self.whole = self.file.read_bytes()
        self.expected = self.read()

    def read(self, content=None, file=None):
        """All that was read, as text."""
        if content is not None:
            self.file.write_bytes(content)
        with pl.Config(tbl_rows=-1, tbl_cols=-1, fmt_str_lengths=200), np.printoptions(threshold=20_000):
            return repr(self.reader.read(file or self.file))

    def refuses(self, content):
        try:
            self.read(content)
        except InputError as error:
            message = str(error)
        else:
            return False
        assert (self.file.name if self.reader.named is None else self.reader.named) in message
        return True


@pytest.fixture(params=READERS)
def trial(request, tmp_path):
    return Trial(request.param, tmp_path)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_damage_is_refused_by_name(trial):
    assert trial.refuses(b"") != trial.reader.may_be_empty
    assert trial.refuses(OTHER_KIND)
    assert trial.refuses(b"a,b\n1,2\n") or not trial.reader.sealed
    header, size = trial.whole.index(b"\n") + 1 if trial.reader.text and b"\n" in trial.whole else 32, len(trial.whole)
    for cut in (3, header, size // 5, size // 2, size * 4 // 5, size - 3):
        if not trial.refuses(trial.whole[:cut]) and trial.reader.sealed:
            assert trial.read() == trial.expected, f"A cut at {cut} of {size} bytes was misread."
    trial.file.unlink()
    trial.file.mkdir()
    with pytest.raises(InputError):
        trial.read()


def test_files_as_people_save_them(trial):
    if trial.reader.text:
        plain = trial.whole.replace(b"\r\n", b"\n")
        for content in (codecs.BOM_UTF8 + plain.replace(b"\n", b"\r\n"), plain + b"\n\n", plain.rstrip(b"\n")):
            assert trial.read(content).replace("\\n", "") == trial.expected.replace("\\n", "")
        trial.file.write_bytes(trial.whole)
    for name in CLUTTER:
        (clutter := trial.file.parent / name.format(trial.file.name)).parent.mkdir(exist_ok=True)
        clutter.write_bytes(OTHER_KIND)
    assert trial.read() == trial.expected
    if not trial.name.startswith(FIXED_NAMES):
        capitals = trial.file.rename(trial.file.with_suffix(trial.file.suffix.upper()))
        assert trial.read(file=capitals).lower() == trial.expected.lower()

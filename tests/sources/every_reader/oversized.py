"""Inputs past the readers' limits, which are cheap to make. As a script, it reads them under a memory cap."""

import gzip
import json
import os
import resource
import runpy
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import polars as pl
from pyarrow import parquet

from studyline.errors import InputError

READERS = runpy.run_path(str(Path(__file__).with_name("readers.py")))["READERS"]
MB, GB = 10**6, 10**9
ROOM = 1000 * MB


def padded(size):
    """With zeros that take no disk, as a download that reserved its room leaves them."""
    return lambda file: os.truncate(file, size)


def packed(line, size):
    member = gzip.compress(line * (10 * MB // len(line)))
    return lambda file: file.write_bytes(member * (size // (10 * MB) + 1))


def beside(name, enlarge):
    return lambda file: enlarge(file.with_name(name))


def replaced(old, new, size=None):
    def enlarge(file):
        file.write_bytes(file.read_bytes().replace(old, new, 1))
        os.truncate(file, size or file.stat().st_size)

    return enlarge


def repeated_rows(rows):
    """A Parquet file's first row, so many times."""

    def enlarge(file):
        block = parquet.read_table(file).take(np.zeros(500_000, int))
        with parquet.ParquetWriter(file, block.schema) as writer:
            for _ in range(rows // len(block) + 1):
                writer.write_table(block)

    return enlarge


def _after_many_rows(size):
    def enlarge(file):
        file.write_text(file.read_text() + "NACC000009,1,1,6,2015,70,1,1\n" * 200)
        os.truncate(file, size)

    return enlarge


def _many_steps(file):
    pl.DataFrame({"episode_index": [0]}).write_parquet(file)
    repeated_rows(20 * MB)(file)


def _many_cells(file):
    pl.DataFrame(np.zeros((1, 50), bool)).write_parquet(file)
    repeated_rows(5 * MB)(file)


def _huge_png(file):
    whole = file.read_bytes()
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + whole[24:29]
    file.write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])


def _huge_jpeg(side):
    return replaced(b"\x08\0\x20\0\x20", b"\x08" + struct.pack(">HH", side, side))


def _huge_archive(file):
    """Its directory says 3 GB for each member."""
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = b"rewritten"
        for member in archive.infolist():
            member.file_size = 3 * GB


def _far_cell(file):
    import xlsxwriter

    with xlsxwriter.Workbook(file) as book:
        (sheet := book.add_worksheet()).write_row("A1", ["id", "age"])
        sheet.write("XFD1048576", 1)


def _long_edf(file):
    whole = bytearray(file.read_bytes())
    header, records = int(whole[184:192]), int(whole[236:244])
    whole[236:244] = b"1000000 "
    file.write_bytes(whole)
    os.truncate(file, header + (len(whole) - header) // records * 1_000_000)


def _huge_hdf5(file):
    with h5py.File(file, "a") as stored:
        del stored["states"]
        stored.create_dataset("states", (10**9, 1), float, chunks=True)


def _aliases(file):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    file.write_text("\n".join(["l0: &l0 [1]", *levels]))


def _many_listings(file):
    pl.select(sku=pl.int_range(200_001), title=pl.lit("A mug")).write_csv(file)


def _many_channels(file):
    pl.select(shot=1, time=0, signal=pl.lit("te"), rho=pl.int_range(5001), value=1).write_csv(file)


def _long_note(file):
    pl.DataFrame({"id": [1], "text": ["a" * 5_000_001]}).write_csv(file)


def _written(content):
    return lambda file: file.write_text(content())


# The reader, how its input is enlarged, and what the refusal says.
PAST_LIMITS = {
    "text table": ("table csv", padded(500 * MB + 1), "500 MB"),
    "packed table": ("table gzip", packed(b"p,1\n", 500 * MB), "500 MB"),
    "line": ("nacc", _after_many_rows(3 * GB), "a line of more than"),
    "wide table": ("nacc", _after_many_rows(10 * GB + 1), "10,000 MB"),
    "workbook": ("table excel", padded(50 * MB + 1), "50 MB"),
    "packed workbook": ("table excel", _huge_archive, "500 MB"),
    "sheet": ("table excel", _far_cell, "50,000,000 cells"),
    "parquet": ("table parquet", _many_cells, "250,000,000 cells"),
    "nested parquet": ("texts nested parquet", repeated_rows(10 * MB), "Give a sample"),
    "note": ("notes csv", _long_note, "5,000,000 characters"),
    "edf": ("eeg edf", _long_edf, "250,000,000"),
    "brainvision": ("eeg brainvision data", padded(4 * GB), "250,000,000"),
    "eeglab": ("eeg eeglab", padded(4 * GB), "250,000,000"),
    "headband": ("eeg headband", padded(500 * MB + 1), "500 MB"),
    "ecg header": ("ecg header", padded(5 * MB + 1), "5,000,000 bytes"),
    "ecg samples": ("ecg header", replaced(b" 500 5000", b" 500 5000000000"), "shorter than its header"),
    "pose labels": (
        "pose manifest",
        _written(lambda: "image,qw,qx,qy,qz,tx,ty,tz\n" + "a,1,0,0,0,0,0,9\n" * 500_001),
        "500,000 labels",
    ),
    "pose image": ("pose image", _huge_jpeg(8000), "50,000,000 pixels"),
    "nodes": ("routing tsp", replaced(b"EOF", b"7 1 1\n" * 100_000), "100,000 nodes"),
    "points": ("routing table", padded(50 * MB + 1), "50 MB"),
    "plain points": ("routing plain", _written(lambda: "1 2\n" * 12 * MB), "100,000 nodes"),
    "tour": ("routing tour", _written(lambda: "TOUR_SECTION\n" + "10\n" * 30 * MB), "100,000 nodes"),
    "texts": ("texts plain", padded(500 * MB + 1), "500 MB"),
    "packed texts": (
        "texts gzip",
        lambda file: [packed(b"a ", 200 * MB)(file.with_name(f"{n}.txt.gz")) for n in range(6)],
        "500 MB",
    ),
    "packed prompts": ("edma multimodalqa", packed("{}é…\n".encode(), 500 * MB), "500 MB"),
    "image": ("images png", _huge_png, "million pixels"),
    "idx": ("images idx", replaced(struct.pack(">I", 40), struct.pack(">I", 4 * MB)), "2 GB"),
    "npy": ("images npy", padded(2 * GB + 1), "2 GB"),
    "start of a huge npy": ("images npy", replaced(b"(40, 32, 32, 3), }     ", b"(4000000, 32, 32, 3), }"), "damaged"),
    "npz": ("images npz", _huge_archive, "2 GB"),
    "pusht": ("pusht", _huge_archive, "2 GB"),
    "steps": ("lerobot steps", _many_steps, "20,000,000 steps"),
    "hdf5": ("shots hdf5", _huge_hdf5, "500,000,000 values"),
    "channels": ("shots table", _many_channels, "5,000 channels"),
    "edma texts": ("edma questions", beside("a.txt", padded(50 * MB + 1)), "50 MB"),
    "edma packed texts": ("edma questions", beside("b.txt.gz", packed(b"a ", 400 * MB)), "50 MB"),
    "edma items": ("edma questions", beside("b.csv", _written(lambda: "club\n" + "Ash\n" * 50_001)), "50,000"),
    "listings": ("egeo catalogue", _many_listings, "200,000 listings"),
    "json": ("pose labels", padded(200 * MB + 1), "200 MB"),
    "egeo release": ("egeo release", padded(GB + 1), "1,000 MB"),
    "sample": ("ecg samples", padded(2 * MB), "1,000,000 bytes"),
    "entry": ("neurodoc task.md", padded(MB + 1), "1 MB"),
    "mesh": ("mesh stl", padded(300 * MB + 1), "300 MB"),
    "yaml": ("yaml", padded(MB + 1), "1 MB"),
    "aliases": ("yaml", _aliases, "aliases"),
    "circular alias": ("yaml", _written(lambda: "a: &a [*a]"), "aliases"),
    "ecg marks": ("ecg marks", padded(20 * MB + 2), "20 MB"),
    "history": ("review history", padded(100 * MB + 1), "100 MB"),
}
_SCANNED = ("video mkv", "video webm", "video gif", "video avi")  # FFmpeg searches all the zeros, in little memory
CASES = PAST_LIMITS | {f"padded {name}": (name, padded(3 * GB), None) for name in READERS if name not in _SCANNED}


def _status(key):
    (line,) = (each for each in Path("/proc/self/status").read_text().splitlines() if each.startswith(key))
    return 1024 * int(line.split()[1])


def _outcome(reader, file):
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (_status("VmData") + ROOM, before[1]))
    try:
        reader.read(file)
    except InputError as error:
        starved = isinstance(error.__context__, MemoryError)
        return ["starved" if starved else "refused", str(error)]
    except Exception as error:  # noqa: BLE001 - the test shows it
        return ["failed", repr(error)]
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
    return ["read", ""]


def main(root, *names):
    for name in names or CASES:
        key, enlarge, _ = CASES[name]
        (file := Path(root, name, READERS[key].file)).parent.mkdir(parents=True)
        READERS[key].write(file)
        READERS[key].read(file)  # imports and starts threads, outside the cap
        enlarge(file)
        print(json.dumps([name, *_outcome(READERS[key], file)]), flush=True)
        for each in Path(root, name).rglob("*"):
            if each.is_file():
                each.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])

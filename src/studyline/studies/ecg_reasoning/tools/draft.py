"""A pipeline for the released benchmark, or for a user's ECGs."""

import json
from pathlib import Path

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.ecg.datasets import survey
from studyline.sources.ecg.settings import EcgFolder
from studyline.studies.ecg_reasoning.data.samples import read_samples
from studyline.studies.ecg_reasoning.settings import MIMIC, PTBXL
from studyline.yaml_files import key_lines

_MODELS = """\
# selection: {per_label: 10}   # positive and negative samples for each diagnosis
# models:                   # the measuring responder and the floor are always there
#   small: HuggingFaceTB/SmolVLM-256M-Instruct    # it needs the language extra
#   served: {name: our-model, endpoint: "http://127.0.0.1:8000/v1"}
"""


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    lines = ["study: ecg_reasoning", "seed: 0"]
    if data.is_file() or not any(data.rglob("*.hea")):
        sources = sorted({each.metadata.data_source for each in read_samples(data)})
        if unknown := options.keys() - set(sources):
            raise InputError(
                f"--read {min(unknown)}: expected the folder of a source, as in --read {sources[0]}=FOLDER."
            )
        lines += [f"samples: {json.dumps(written_as, ensure_ascii=False)}", "ecgs:   # where the signals are"]
        folders = {name: options.get(name, f"data/raw/{name}") for name in sources}
        lines += [
            f"  {json.dumps(name)}: {{path: {json.dumps(path, ensure_ascii=False)}}}" for name, path in folders.items()
        ]
    else:
        contents = survey(parse(EcgFolder, options | {"path": data}, "--read"))
        name = MIMIC if contents.is_mimic else PTBXL if contents.layout == PTBXL else "ours"
        lines += [f"ecgs:   # samples are built from these {len(contents.listed.paths):,} records", f"  {name}:"]
        lines.append(key_lines({"path": written_as} | options, 4))
    return "\n".join([*lines, _MODELS])

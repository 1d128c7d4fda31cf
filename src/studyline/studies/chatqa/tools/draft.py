"""A pipeline for a user's notes, or for a folder that holds the released benchmark."""

import json
from pathlib import Path, PurePosixPath

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.notes.columns import find_columns
from studyline.sources.notes.settings import NoteFormat

_BUILD = """\
structuring:
  patients: 1000           # at most this many, drawn at random, each with their first five notes
  # generator: {name: MODEL, endpoint: "http://127.0.0.1:8000/v1"}   # without one, rules write the questions
construction:
  least_turns: 3
"""
_PIPELINE = """\
study: chatqa
seed: 0
restricted: true           # no note or identifier reaches a log, the report, a DVC remote or a remote model
source:
{source}
{questions}\
models:                    # retrieval, and responders that never read the notes, always run
  # small: HuggingFaceTB/SmolLM2-360M-Instruct                       # on this machine; needs the language extra
  # served: {{name: MODEL, endpoint: "http://127.0.0.1:8000/v1"}}      # vLLM, llama.cpp or any like OpenAI's
protocol:
  # conversations: 20      # the models answer only so many
  conditions: [true_history, single_turn]   # controls for the claims; [] asks the protocol alone
  # judge: {{name: MODEL, endpoint: "http://127.0.0.1:8000/v1"}}       # adds answers in free text
approved_endpoints: []     # other hosts that may be sent the notes, if your data use agreement allows it
"""


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    form, shown, questions = parse(NoteFormat, options, "--read"), PurePosixPath(written_as), _BUILD
    if data.is_dir():
        if not all((data / name).is_file() for name in ("notes.csv", "questions.csv")):
            raise InputError(f"{written_as}: expected a table of notes, or a folder with notes.csv and questions.csv.")
        questions = f"questions: {_quoted(str(shown / 'questions.csv'))}\n"
        data, shown = data / "notes.csv", shown / "notes.csv"
    source = {"path": str(shown)} | form.model_dump(exclude_defaults=True) | {"columns": find_columns(data, form)}
    return _PIPELINE.format(
        source="\n".join(f"  {key}: {_quoted(value)}" for key, value in source.items()), questions=questions
    )


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

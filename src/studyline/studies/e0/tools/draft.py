"""A pipeline for a user's demonstrations."""

from pathlib import Path

from studyline.errors import InputError, listing
from studyline.sources.lerobot import LeRobot
from studyline.studies.e0.data.reading import features, open_data_set
from studyline.studies.e0.settings import Features
from studyline.yaml_files import key_lines

_PUSHT = """\
  mirror: true
observation: {pose: [2, 3, 4]}    # the block's x, y and angle
actions: {relative_to: [0, 1]}    # they are targets for the agent
environment: pusht"""
_OTHER = """\
actions: {horizon: 16}    # if they are target positions, add relative_to: the state's columns that they move
sampling: {execute: 8}
# network: {vision: facebook/dinov2-small, text: sentence-transformers/all-MiniLM-L6-v2}
# environment:    # without one, actions are only compared with the demonstrator's
#   id: my_package:MyRobot-v0
#   observation: {observation.state: agent_pos}    # the data set's names, and the environment's
#   tasks: [{instruction: pick up the cube, options: {}}]
#   score: success"""


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    if options:
        raise InputError("--read: a data set says all that is needed about itself. Edit the pipeline file instead.")
    data_set = open_data_set(data)
    keys = {"path": written_as} | features(data_set, Features())
    found = f"{len(data_set.lengths([])):,} episodes"
    if isinstance(data_set, LeRobot):
        vectors = [ascii(name) for name in data_set.vectors if not name.endswith(("index", "timestamp"))]
        found += f", with the vectors {listing(vectors, 12)}"
    return f"""\
study: e0
seed: 0
demonstrations:    # {found}
{key_lines(keys, 2)}
{_OTHER if isinstance(data_set, LeRobot) else _PUSHT}
training: {{steps: 4000}}    # for the policy and for each control. `run --until model` trains only the policy
"""

"""A pipeline for a user's prompts."""

from pathlib import Path

from studyline.settings import parse
from studyline.studies.echo2.data.prompts import read_parts
from studyline.studies.echo2.data.reading import ANSWER
from studyline.studies.echo2.method.rewards import reference_number
from studyline.studies.echo2.settings import SMOL, PromptFiles
from studyline.yaml_files import key_lines


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    parts = read_parts(parse(PromptFiles, options | {"path": data}, "--read"), restricted=False)
    answers = [row.columns.get(ANSWER) for rows in parts.values() for row in rows]
    own = "{file: reward.py}    # which defines reward(prompts, completions, **columns), and returns a list"
    if not any(answers):
        reward = f"reward: {own}"
    else:
        numeric = sum(reference_number(each or "") is not None for each in answers) > 0.5 * len(answers)
        reward = f"reward: {{rule: {'number' if numeric else 'exact'}}}    # against the column answer\n# reward: {own}"
    return f"""\
study: echo2
seed: 0
pretrained:    # small enough for a CPU. Name any other, or give a folder as path
  name: {SMOL.name}
  revision: {SMOL.revision}
prompts:    # {", ".join(f"{len(rows):,} {part}" for part, rows in parts.items())}
{key_lines({"path": written_as} | options, 2)}
wording: {{chat: true}}    # or plain text, as in {{template: "Question: {{prompt}}\\nAnswer:"}}
{reward}
# These sizes are for a first try on a CPU. GRPO needs prompts that the model solves some of the time.
sampling: {{group: 8, tokens: 64}}
training: {{steps: 10, prompts: 2, milestones: 1, rollouts_per_pass: 8}}
split: {{validation: 16, test: 32}}
scoring: {{samples: 2}}
staleness: {{bound: 3}}
learner_price: 1    # for an hour
workers:
  cpu: {{count: 1, price: 0.2}}
# pool: {{scheduler: "tls://head:8786"}}    # in place of workers on this machine
# control: true    # also train synchronously, to compare reward and cost
"""

"""The rules that samples must meet."""

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.studies.ecg_reasoning.data.samples import Sample
from studyline.studies.ecg_reasoning.data.trees import follows_its_tree


def suites(samples: list[Sample]) -> list[Suite]:
    table = pl.DataFrame(
        {
            "id": [f"{each.metadata.data_source} {each.metadata.id}" for each in samples],
            "subject": [f"{each.ecg} {each.metadata.target_dx}" for each in samples],
            "label": [each.metadata.dx_label for each in samples],
            "follows": [int(follows_its_tree(each)) for each in samples],
            "answers": [
                max(len(set(asked.answer)) for asked in each.questions if asked.question_type != "lead_grounding")
                for each in samples
            ],
        }
    ).with_columns(copies=pl.len().over("id", "subject"), labels=pl.col("label").n_unique().over("subject"))
    rules = [
        Rule("copies", "each sample once", "Delete the copy.", high=1),
        Rule("labels", "one label for each ECG and diagnosis", "Correct or delete one of the samples.", high=1),
        Rule("answers", "one answer to each question, unless it asks for leads", "Correct the sample.", high=1),
        Rule(
            "follows",
            "decisions that follow from the findings by the diagnosis's tree",
            "Check the sample.",
            1,
            blocking=False,
        ),
    ]
    return [Suite("samples", table, rules).naming(pl.format("sample {}", "id"))]

"""Metrics with intervals from resampling patients, their breakdowns, and the claims."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import counted
from studyline.evidence.intervals import Bootstrap, Resampled
from studyline.evidence.results import Claim, Estimate, Metric, Results
from studyline.exports import write_table
from studyline.learning.language.replies import letter
from studyline.studies.chatqa.data.conversations import CHANCE, Conversation, load_conversations
from studyline.studies.chatqa.data.release import label_counts
from studyline.studies.chatqa.evaluation.blind import MEANINGS, WITH_QUESTION, blind_marks, unguessed
from studyline.studies.chatqa.evaluation.ranking import kendall_tau, largest_swap
from studyline.studies.chatqa.evaluation.scoring import KINDS, LEVELS, choice_marks, judged_marks, statistics, unjudged
from studyline.studies.chatqa.method.protocol import FREE_TEXT, OWN_HISTORY
from studyline.studies.chatqa.method.transcript import Transcript
from studyline.studies.chatqa.settings import RETRIEVAL

BREAKDOWNS = "breakdowns.parquet"
BLIND_MARGIN = 0.05
_LEAST_PATIENTS, _FEW_PATIENTS = 10, 30
_PAIR = ("subject_id", "turn")


def evaluate(
    folder: Path, release: Path, responders: Mapping[str, Path], simulated: bool, resamples: int, seed: int
) -> list[str]:
    """Store the results, and return the warnings."""
    data = f"({', '.join(label_counts(release))}) on {'simulated' if simulated else 'the given'} notes"
    transcripts = {name: Transcript.load(each) for name, each in responders.items()}
    evaluation = _Evaluation(load_conversations(release), transcripts, data, resamples, seed)
    evaluation.store(folder)
    return evaluation.warnings


@dataclass
class _Evaluation:
    conversations: Sequence[Conversation]
    transcripts: Mapping[str, Transcript]
    data: str
    """What the claims say that they were tested on."""
    resamples: int
    seed: int
    metrics: dict[str, Metric] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    _bootstraps: dict[int, Bootstrap] = field(default_factory=dict)

    def store(self, folder: Path) -> None:
        count = sum(len(each.turns) for each in self.conversations)
        self._count("conversations", len(self.conversations), "Patients, each with one conversation")
        self._count("questions", 2 * count, "Content and source questions")
        marks = {name: self._marks(name) for name in self.transcripts}
        marks = {name: own for name, own in marks.items() if own.height}
        # A refused prompt is wrong in the metrics, but says nothing about a claim.
        whole = {
            name: own.filter(~pl.col("subject_id").is_in(self.transcripts[name].too_long))
            for name, own in marks.items()
        }
        claims = [claim for name in whole for claim in self._claims_about(name, whole)]
        claims += [self._ranking(whole), *self._blind()]
        breakdowns = pl.DataFrame(
            [row for name, own in marks.items() for row in self._breakdown(name, own)], infer_schema_length=None
        )
        for suffix in (".parquet", ".csv"):
            write_table(breakdowns, (folder / BREAKDOWNS).with_suffix(suffix))
        Results(metrics=self.metrics, claims=claims).save(folder)

    def _marks(self, name: str) -> pl.DataFrame:
        """With a column for each control, which is null where it was not asked. Records the metrics on the way."""
        transcript = self.transcripts[name]
        own = transcript.answers[OWN_HISTORY]
        asked = [each for each in self.conversations if each.subject_id in own]
        marks = choice_marks(asked, own)
        if not asked:
            self.warnings.append(f"{name} answered none of the conversations that are left after review.")
            return marks
        self._nine(name, marks, "")
        if len(hard := marks.join(unguessed(self._blind_marks), _PAIR, "semi", maintain_order="left")):
            meaning = f"{name}: the {len(hard):,} source questions that wording does not give away"
            self._record(f"{name}.unguessed_source", self._share(hard, "source"), meaning)
        for condition, answers in transcript.answers.items():
            if condition not in (OWN_HISTORY, FREE_TEXT):
                was_asked = [str(turn.index) in answers[each.subject_id] for each in asked for turn in each.turns]
                content = pl.when(pl.Series(was_asked)).then(choice_marks(asked, answers)["content"])
                marks = marks.with_columns(content.alias(condition))
                meaning = f"{name}: content questions, with {condition.replace('_', ' ')}"
                self._record(f"{name}.{condition}", self._share(marks, condition), meaning)
        if transcript.scores is not None and (failed := unjudged(asked, transcript.scores)):
            self.warnings.append(
                f"The judge failed on {failed:,} conversations of {name}, so it has no free-text scores. "
                "Raise protocol.reply_tokens or the judge's context, or choose another judge."
            )
        elif transcript.scores is not None:
            self._nine(
                f"{name}.{FREE_TEXT}", judged_marks(asked, transcript.scores), ", in free text, as a model judged"
            )
        if name != RETRIEVAL:
            self._troubles(name, transcript, len(asked))
        return marks

    def _nine(self, prefix: str, marks: pl.DataFrame, how: str) -> None:
        for kind, what in KINDS.items():
            for level, over in LEVELS.items():
                meaning = f"{prefix.partition('.')[0]}: {what}{how}; {over}"
                self._record(f"{prefix}.{kind}_{level}", self._share(marks, kind, level), meaning)

    def _troubles(self, name: str, transcript: Transcript, asked: int) -> None:
        replies = [reply for own in transcript.answers[OWN_HISTORY].values() for reply in own.values()]
        refused, unread = transcript.endings.get("too_long", 0), sum(not letter(reply) for reply in replies)
        counts = {
            "too_long": (refused, "prompts were too long, and count as wrong"),
            "cut_off": (transcript.endings.get("length", 0), "replies reached protocol.reply_tokens"),
            "unparsed": (max(unread - refused, 0), "replies named no letter, and count as wrong"),
        }
        for key, (count, what) in counts.items():
            self._count(f"{name}.{key}", count, f"{name}: how many {what}")
            self.warnings += [f"{name}: {count:,} {what}."] * bool(count)
        if transcript.too_long:
            self.warnings.append(
                f"{name}: the claims leave out {len(transcript.too_long):,} of its conversations, which were too long. "
                f"No prompt was cut. Give the model a longer context, then run with --force {name}_answers."
            )
        self._count(f"{name}.conversations", asked, f"{name}: conversations answered")
        if asked < _FEW_PATIENTS:
            self.warnings.append(
                f"{name} answered only {asked} of the conversations, so its intervals may be too narrow."
            )
        for key, value in transcript.usage.items():
            self._count(f"{name}.{key}", value if "cost" in key else int(value), f"{name}: {key.replace('_', ' ')}")

    def _claims_about(self, name: str, marks: Mapping[str, pl.DataFrame]) -> Iterator[Claim]:
        own, claim = marks[name], f"{name} answers content questions above chance"
        if own.is_empty():
            yield Claim.untestable(claim, lacks="a conversation that fits its context")
            return
        data, guessing = self._of(own["subject_id"].n_unique()), self._at_chance(name, own)
        yield Claim.tested(claim, self._share(own, "content").estimate(), control="guessing", data=data, above=CHANCE)
        if name != RETRIEVAL:
            paired = own.join(marks[RETRIEVAL].select(*_PAIR, baseline="paired"), on=_PAIR, maintain_order="left")
            found = self._difference(paired, "paired", "baseline").estimate()
            yield Claim.tested(
                f"{name} gets more pairs right than retrieval",
                found,
                control="retrieval, on the same patients",
                data=data,
            )

        later = own.filter(pl.col("turn") > 1)
        tests = [
            ("grounding_gap", "finds grounding harder than content", own, "content", "source", "its source questions"),
            ("compounding", "compounds its errors", later, "true_history", "content", "its own history, after turn 1"),
        ]
        if "no_history" in own:
            tests.append(
                ("history_gain", "needs the history", later, "content", "no_history", "no history, after turn 1")
            )
        for key, what, rows, first, second, control in tests:
            claim = f"{name} {what}"
            if first not in rows or rows.is_empty():
                yield Claim.untestable(claim, lacks="later turns asked with true_history, in protocol.conditions")
                continue
            found = self._record(
                f"{name}.{key}", self._difference(rows, first, second), f"{claim}: {first} less {second}"
            )
            if guessing:
                yield Claim.untestable(claim, lacks=f"a model above chance: {guessing}")
            else:
                yield Claim.tested(claim, found, control=control, data=data)

    def _ranking(self, marks: Mapping[str, pl.DataFrame]) -> Claim:
        claim = "The single-turn ranking does not carry over to the multi-turn one"
        asked = [name for name, own in marks.items() if "single_turn" in own]
        if len(asked) < 2:
            return Claim.untestable(claim, lacks="a model beside retrieval, asked with single_turn")
        # Guessers fall into any order.
        faults = {name: fault for name in asked if (fault := self._at_chance(name, marks[name]))}
        if len(ranked := [marks[name] for name in asked if name not in faults]) < 2:
            return Claim.untestable(claim, lacks=f"models above chance: {'; '.join(faults.values())}")
        if not (shared := set.intersection(*(set(own["subject_id"]) for own in ranked))):
            return Claim.untestable(claim, lacks="a conversation that fits every model's context")
        single, multi = (
            [self._share(own.filter(pl.col("subject_id").is_in(shared)), column) for own in ranked]
            for column in ("single_turn", "paired")
        )
        meaning = "Kendall's tau between single-turn content and multi-turn paired scores"
        self._count("ranking_tau", kendall_tau(single, multi), meaning)
        control = f"no swap of places among {len(ranked)} responders, from single-turn content to multi-turn pairs"
        return Claim.tested(claim, largest_swap(single, multi), control=control, data=self._of(len(shared)))

    @cached_property
    def _blind_marks(self) -> pl.DataFrame:
        return blind_marks(self.conversations)

    def _blind(self) -> Iterator[Claim]:
        for kind in ("content", "source"):
            own = self._blind_marks.filter(kind=kind)
            shares = {name: self._share(own, name) for name in MEANINGS}
            for name, share in shares.items():
                self._record(f"blind.{name}.{kind}", share, f"Without the notes, on {kind} questions: {MEANINGS[name]}")
            groups = {
                "their options": [name for name in shares if name not in WITH_QUESTION],
                "the content question's wording": WITH_QUESTION,
            }
            for cue, names in groups.items():
                best = max(names, key=lambda name: shares[name].value)
                yield Claim.tested(
                    f"{kind.title()} questions cannot be guessed from {cue}",
                    shares[best].estimate(),
                    control=f"the best of {len(names)} responders without the notes: {MEANINGS[best]}",
                    data=self._of(len(self.conversations)),
                    below=CHANCE + BLIND_MARGIN,
                )

    def _breakdown(self, name: str, marks: pl.DataFrame) -> Iterator[dict[str, object]]:
        for by in ("category", "turn", "notes"):
            for (group,), own in marks.sort(by, maintain_order=True).group_by(by, maintain_order=True):
                for kind in (*KINDS, *["true_history"] * ("true_history" in own)):
                    about = {"responder": name, "by": by, "group": str(group), "kind": kind, "pairs": own.height}
                    yield about | self._share(own, kind).estimate().model_dump()

    def _at_chance(self, name: str, marks: pl.DataFrame) -> str | None:
        if marks.is_empty():
            return f"no conversation fits {name}'s context"
        found = self._share(marks, "content").estimate()
        return None if (found.low or 0) > CHANCE else f"{name}'s {found.value:.2f} cannot be told from guessing"

    def _of(self, patients: int) -> str:
        return f"{counted(patients, 'conversation')} {self.data}"

    def _share(self, marks: pl.DataFrame, column: str, level: str = "question") -> Resampled:
        """Tables of the same patients get the same resamples."""
        marks = marks.drop_nulls(column)
        if (count := marks["subject_id"].n_unique()) not in self._bootstraps:
            self._bootstraps[count] = Bootstrap(np.arange(count), self.resamples, self.seed)
        found = self._bootstraps[count](statistics(marks, column)[level])
        return found if count >= _LEAST_PATIENTS else found.without_interval()

    def _difference(self, marks: pl.DataFrame, first: str, second: str) -> Resampled:
        return self._share(marks.with_columns(difference=pl.col(first) - pl.col(second)), "difference")

    def _record(self, name: str, found: Resampled, meaning: str) -> Estimate:
        estimate = found.estimate()
        self.metrics[name] = estimate.as_metric(meaning)
        return estimate

    def _count(self, name: str, value: float, meaning: str) -> None:
        self.metrics[name] = Metric(value=value, meaning=meaning)

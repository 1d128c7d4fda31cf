"""Who is included, and what judges the stages."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from studyline.settings import InputPath, Names, Settings
from studyline.studies.elpac.settings.design import Design


class Condition(Settings):
    """A column has one of some `values`, or lies from `min` to `max`. A list alone is short for its values."""

    values: Names = ()
    """The values that meet it, in any letter case."""
    min: float | None = None
    """The least value that meets it, in the column's own units."""
    max: float | None = None
    """The greatest value that meets it, in the column's own units."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.values) == (self.min is not None or self.max is not None):
            raise ValueError("Expected either a list of values, or `min`, `max` or both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("Expected `min` to be no more than `max`.")
        return self

    def __str__(self) -> str:
        ends = [f"at {side} {end:g}" for side, end in (("least", self.min), ("most", self.max)) if end is not None]
        return " or ".join(self.values) or " and ".join(ends)


def _from_values(data: Any) -> Any:
    return data if isinstance(data, dict | Condition) else {"values": data}


_Value = str | float | bool
_Conditions = dict[
    str, Annotated[Condition, BeforeValidator(_from_values, json_schema_input_type=Condition | list[_Value] | _Value)]
]


class Outcome(Settings):
    """What the model never sees of a person whom it stages.

    It is a graded `column`, the time until a `column` `reaches` a value at a later visit, or a `time` to an `event`.
    """

    column: str | None = None
    """A graded outcome, scored by Spearman's correlation. With `reaches`, a column that is followed over visits."""
    direction: Literal["up", "down"] = "up"
    """How a graded `column` moves as disease advances."""
    reaches: Names = ()
    """Values of `column` that are the event. Time runs to the first visit with one, so `source.time` is needed."""
    time: str | None = None
    """A column of times from the visit to the event or to censoring, in any one unit."""
    since: str | None = None
    """A column to subtract from `time`, as age at the visit is from age at diagnosis."""
    event: str | None = None
    """A column that says whether the event happened."""
    event_values: Names = ("1", "true", "yes")
    """Values of `event` that mean it happened. Any other value is censoring."""
    beyond: Names = ()
    """Known predictors of the event. Stage is tested for what it adds to them in a Cox model."""

    @property
    def is_graded(self) -> bool:
        return bool(self.column and not self.reaches)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        timed = (self.time, self.event, self.since)
        if any(timed) if self.column else self.reaches or not (self.time and self.event):
            raise ValueError("Expected `column` alone, `column` and `reaches`, or `time` and `event`.")
        if self.beyond and self.is_graded:
            raise ValueError("`beyond` needs a time to an event: add `reaches`, or use `time` and `event`.")
        return self


class Protocol(Design):
    """A design, with the keys that the model itself never sees."""

    time: str | None = None
    """A column that orders a person's visits: a date, an age or years since entry. With it, the report tests whether
    stage rises."""
    cohort: str | None = None
    """A column of up to 5 studies, each person in one. A model is fitted to each alone, if it has healthy people, and
    tested on the others."""
    include: _Conditions = Field(default_factory=dict)
    """Columns, each with a list of values or `{min: 50, max: 90}`. A visit is kept if it meets all of these, and a
    blank meets none."""
    exclude: _Conditions = Field(default_factory=dict)
    """Columns with conditions, as for `include`. A visit is dropped if it meets any of these, and a blank meets
    none."""
    exclude_people: InputPath | None = None
    """A text file with an identifier on each line, in which `*` stands for anything. Settings reach the report and
    MLflow, so rules cannot name identifiers."""
    least_modalities: int = Field(0, ge=0)
    """A visit is kept if it has this many modalities, or all that its cohort has."""
    outcomes: dict[str, Outcome] = Field(default_factory=dict)
    """What the stages are judged by, each under a name of your choice. The model never sees them."""
    describe: Names = ()
    """Columns for Table 1, besides the covariates and features."""
    describe_by: str | None = None
    """The column whose values head Table 1. By default, `group`."""

    @property
    def design(self) -> Design:
        return Design(**{key: getattr(self, key) for key in Design.model_fields})

    @property
    def label_columns(self) -> list[str]:
        events = (outcome.column if outcome.reaches else outcome.event for outcome in self.outcomes.values())
        return [name for name in (self.group, self.cohort, self.describe_by, *self.batches, *events) if name]

    @property
    def number_columns(self) -> list[str]:
        outcomes = self.outcomes.values()
        measures = (name for each in outcomes for name in (each.is_graded and each.column, each.time, each.since))
        return [name for name in (*self.features, *self.head_sizes, *measures) if name]

    @property
    def columns_used(self) -> list[str]:
        predictors = (name for outcome in self.outcomes.values() for name in outcome.beyond)
        either = (*self.covariates, *predictors, *self.describe, *self.include, *self.exclude, self.time)
        return list(dict.fromkeys(filter(None, (self.id, *self.label_columns, *self.number_columns, *either))))

    @property
    def identifying(self) -> list[str]:
        """The columns that name a person."""
        return [self.id]

    @field_validator("outcomes")
    @classmethod
    def _plain_names(cls, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
        if any("." in name for name in outcomes):
            raise ValueError("Expected names without a full stop.")
        return outcomes

    @model_validator(mode="after")
    def _sound(self) -> Self:
        faults = []
        inputs = {name.lower() for name in (*self.features, *self.covariates)}
        for name, outcome in self.outcomes.items():
            if inputs & {(column or "").lower() for column in (outcome.column, outcome.time, outcome.event)}:
                faults.append(f"The outcome '{name}' is also a feature or covariate. Keep it out of the model.")
            if outcome.reaches and not self.time:
                faults.append(f"The outcome '{name}' follows people over visits: name the column `time`.")
        recorded = (*self.include, *self.exclude, *self.describe, self.describe_by or "", self.cohort or "")
        if {name.lower() for name in recorded} & {name.lower() for name in self.identifying}:
            faults.append(
                "Rules and descriptions appear in the report and in MLflow, so they cannot use identifiers. "
                "List people in a file, and name it under `exclude_people`."
            )
        if faults:
            raise ValueError("\n".join(faults))
        return self

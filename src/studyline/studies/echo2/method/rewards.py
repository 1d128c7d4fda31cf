"""What completions earn: by GSM8K's rule, by exact match, or by a user's function."""

import inspect
import math
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from types import ModuleType
from typing import Any, Self

import polars as pl

from studyline.errors import InputError, suggestion
from studyline.evidence.rules import Rule, Suite
from studyline.hashing import hash_text
from studyline.studies.echo2.data.prompts import Parts
from studyline.studies.echo2.data.reading import ANSWER, Row
from studyline.studies.echo2.settings import Reward

_MARK = re.compile(r"####(?=[\s*$]*-?\$?\.?\d)(?!\s*\d+\.[ \t]+[^\W\d])|\\boxed\{|^A:", re.MULTILINE)  # no heading
_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w)])-)?\$?"
    r"(?P<size>(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)"
    r"(?:/(?P<under>[1-9]\d*))?",
    re.ASCII,
)
_LONGEST_NUMBER = 100
_ANSWERS = {"number": "one plain number, such as -1234.5 or 3/4, alone or after ####,", "exact": "a text"}


def final_number(text: str) -> Fraction | None:
    """The first after the last `####`, `\\boxed{` or line that starts with `A:`, or else the last of all."""
    is_marked, rest = _after_mark(text)
    numbers = list(_NUMBER.finditer(rest))
    return _value(numbers[0 if is_marked else -1]) if numbers else None


def reference_number(answer: str) -> Fraction | None:
    """Stricter, since a misread answer would be trained on: after any mark, one number and no other mathematics."""
    numbers = list(_NUMBER.finditer(rest := _after_mark(answer)[1]))
    return _value(numbers[0]) if len(numbers) == 1 and not re.search(r"\\[a-zA-Z]|[√π^²³½¼¾]", rest) else None


def _after_mark(text: str) -> tuple[bool, str]:
    *before, rest = _MARK.split(_FRACTION.sub(r"\1/\2", text).replace("−", "-").replace("\\$", "$").replace("{,}", ","))
    return bool(before), rest


def _value(found: re.Match[str]) -> Fraction | None:
    if len(found[0]) > _LONGEST_NUMBER:
        return None
    return Fraction((found["sign"] or "") + found["size"].replace(",", "")) / int(found["under"] or 1)


def number_reward(completions: Sequence[str], answer: Sequence[str], **_: Any) -> list[float]:
    """GSM8K's reward: 1 for each completion whose final number is the one number of its answer."""
    pairs = zip(map(final_number, completions), map(reference_number, answer), strict=True)
    return [float(found is not None and found == wanted) for found, wanted in pairs]


def _exact_reward(completions: Sequence[str], answer: Sequence[str], **_: Any) -> list[float]:
    return [float(a.casefold().split() == b.casefold().split()) for a, b in zip(completions, answer, strict=True)]


class RewardError(InputError):
    """The function failed on one group."""


@dataclass(frozen=True)
class Scorer:
    """A reward that can be sent to a worker."""

    name: str
    """A rule's, or the function's."""
    file: str | None = None
    source: str = ""
    restricted: bool = False
    tolerated_failures: int = 0

    @classmethod
    def of(cls, reward: Reward, restricted: bool) -> Self:
        if not reward.file:
            return cls(reward.rule)
        try:
            source = reward.file.read_text("utf-8-sig")
        except (OSError, UnicodeError):
            raise InputError(f"reward.file: {reward.file.name} cannot be read. Give a Python file in UTF-8.") from None
        scorer = cls(reward.function, reward.file.name, source, restricted, reward.tolerated_failures)
        _ = scorer.function  # a faulty file is refused before any worker starts
        return scorer

    @cached_property
    def function(self) -> Callable[..., Any]:
        if not self.file:
            return {"number": number_reward, "exact": _exact_reward}[self.name]
        module = ModuleType(f"reward_{hash_text(self.source)[:12]}")
        sys.modules[module.__name__] = module  # dataclasses look their module up
        try:
            exec(compile(self.source, self.file, "exec"), vars(module))
        except (Exception, SystemExit) as error:  # noqa: BLE001 - any fault of the file is the user's
            raise InputError(f"reward.file: {self._described(error)} Correct the file.") from None
        functions = {name: each for name, each in vars(module).items() if callable(each)}
        if self.name not in functions:
            raise InputError(f"reward.function: {self.file} has no '{self.name}'. {suggestion(self.name, functions)}")
        found: Callable[..., Any] = functions[self.name]
        return found

    def __call__(self, prompt: Row, completions: list[str]) -> list[float]:
        function, count = self.function, len(completions)
        given = {name: [value] * count for name, value in (prompt.columns | {"prompts": prompt.text}).items()}
        given["completions"] = list(completions)
        parameters = inspect.signature(function).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            given = {name: values for name, values in given.items() if name in parameters}
        failed = f"{prompt.where}: the reward function"
        try:
            returned = function(**given)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - likewise
            raise RewardError(f"{failed} failed. {self._described(error)} Correct it.") from None
        try:
            rewards = [] if isinstance(returned, str | dict) else list(map(float, returned))
        except (TypeError, ValueError):
            rewards = []
        if len(rewards) != count or not all(map(math.isfinite, rewards)):
            raise RewardError(f"{failed} must return a list with a finite number for each completion. Correct it.")
        return rewards

    def _described(self, error: BaseException) -> str:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.file]
        where = f"{self.file or self.name}" + (f", line {lines[-1]}" if lines else "")
        return f"{where}: {type(error).__name__}" + ("." if self.restricted else f": {str(error)[:300].rstrip('.')}.")


def answers_suite(parts: Parts, reward: Reward) -> Suite:
    """A rule needs an answer that it can compare with."""
    prompts = [each for own in parts.values() for each in own]
    answers = [each.columns.get(ANSWER) for each in prompts]
    if reward.rule == "number":
        answers = [each if each and reference_number(each) is not None else None for each in answers]
    frame = pl.DataFrame({"where": [each.where for each in prompts], ANSWER: pl.Series(answers, dtype=pl.String)})
    expected = f"{_ANSWERS[reward.rule]} in the column '{ANSWER}'"
    rules = [] if reward.file else [Rule(ANSWER, expected, "Write it so, or give your own function as reward.file.")]
    return Suite("The prompts", frame, rules).naming(pl.col("where"))

"""The most calls that a run will make, said beforehand, and those that it made."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from studyline.learning.language.client import Client, Connect, step_client
from studyline.learning.language.settings import LanguageModel
from studyline.progress import Say
from studyline.stored import load_json, save_json

_Spent = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Allowance:
    model: str
    """Its label."""
    purpose: str
    calls: int
    """At most. A reply that is kept, or a step that ends early, saves some."""


def announce(folder: Path, allowances: Iterable[Allowance], say: Say) -> dict[str, int]:
    """Say and store them. Returns each model's total."""
    save_json(folder / "budget.json", wanted := [each for each in allowances if each.calls], list[Allowance])
    totals = {}
    for model, own in _by_model(wanted).items():
        totals[model] = sum(own.values())
        say(f"{model}: at most {totals[model]:,} calls ({_purposes(own)})")
    return totals


@contextmanager
def metered(context: Any, approved: Iterable[str]) -> Iterator[Connect]:
    """A step's clients. What they used is stored in its folder."""
    clients: list[Client] = []

    def connect(model: LanguageModel) -> Client:
        clients.append(step_client(context, model, tuple(approved)))
        return clients[-1]

    yield connect
    save_json(context.folder / "usage.json", _summed({each.model.label: each.spent} for each in clients), _Spent)


def calls_table(budget: Path, steps: Iterable[Path]) -> list[dict[str, str]]:
    """For a report: each model's allowance, beside what the steps used."""
    spent = _summed(load_json(folder / "usage.json", _Spent) for folder in steps)
    return [
        {
            "Model": model,
            "Most calls": f"{sum(own.values()):,}",
            "For": _purposes(own),
            "Calls": f"{used['calls']:,.0f}",
            "Tokens": f"{used['prompt_tokens'] + used['reply_tokens']:,.0f}",
            "Cost": f"{used['cost']:.4g}" if used["cost"] else "–",
        }
        for model, own in _by_model(load_json(budget / "budget.json", list[Allowance])).items()
        for used in [defaultdict(float, spent.get(model, {}))]
    ]


def _by_model(allowances: Iterable[Allowance]) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for each in allowances:
        found[each.model][each.purpose] += each.calls
    return found


def _purposes(calls: Counter[str]) -> str:
    return ", ".join(f"{purpose} {count:,}" for purpose, count in calls.items())


def _summed(parts: Iterable[_Spent]) -> _Spent:
    total: _Spent = {}
    for part in parts:
        for model, used in part.items():
            total[model] = {name: round(total.get(model, {}).get(name, 0) + value, 6) for name, value in used.items()}
    return total

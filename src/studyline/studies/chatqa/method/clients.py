"""How a step gets a language model's client, and what it stores of the client's usage."""

from collections.abc import Callable
from dataclasses import asdict

from studyline.learning.language.client import Client
from studyline.learning.language.settings import LanguageModel

Connect = Callable[[LanguageModel], Client]


def spent(client: Client) -> dict[str, float]:
    """Without the count of cached replies, so that a resumed run stores the same bytes."""
    return {name: round(value or 0, 6) for name, value in asdict(client.usage).items() if name != "cached"}

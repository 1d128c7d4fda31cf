"""What is said to a language model, and what it says back. No `repr` shows the text, so no log or traceback does."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Message:
    role: str
    """system, user or assistant."""
    text: str = field(repr=False)
    images: tuple[bytes, ...] = field(default=(), repr=False)
    """The bytes of PNG, JPEG, GIF or WebP files, shown before the text."""


@dataclass(frozen=True)
class Prompt:
    messages: tuple[Message, ...]
    max_tokens: int = 256
    choices: tuple[str, ...] = field(default=(), repr=False)
    """A local model replies with the likeliest of these, judged by their first tokens. An endpoint ignores them."""

    @classmethod
    def of(cls, text: str, max_tokens: int, *, images: Sequence[bytes] = (), choices: Sequence[str] = ()) -> Self:
        """One turn of the user's."""
        return cls((Message("user", text, tuple(images)),), max_tokens, tuple(choices))

    @property
    def images(self) -> list[bytes]:
        return [image for message in self.messages for image in message.images]


@dataclass(frozen=True)
class Reply:
    text: str = field(repr=False)
    prompt_tokens: int
    reply_tokens: int
    ending: Literal["stop", "length", "too_long"]
    """`length`: the reply reached `max_tokens`. `too_long`: the prompt left no room for them, and there is no text."""


Dialogue: TypeAlias = Generator[Prompt, Reply, T]
"""Yields each prompt, is sent its reply, and returns its result."""

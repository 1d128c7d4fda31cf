"""Asks a language model: from the cache where it can, a few prompts at a time, and within the spending cap."""

import json
import time
from collections.abc import Callable, Collection, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from studyline.errors import InputError
from studyline.learning.language.cache import Cache, key_for
from studyline.learning.language.endpoint import Endpoint
from studyline.learning.language.messages import Dialogue, Message, Prompt, Reply, T
from studyline.learning.language.settings import LanguageModel, refuse_unapproved
from studyline.learning.language.spending import Usage, worst_cost
from studyline.learning.language.weights import Weights
from studyline.progress import Say, silent
from studyline.settings import Compute

if TYPE_CHECKING:
    from studyline.learning.language.local import LocalModel
    from studyline.learning.language.scorer import Scorer

_PROGRESS_SECONDS = 15.0


class Client:
    """One model's client, for one thread. Nothing is loaded, and no key is read, until a prompt misses the cache.

    Args:
        cache: A folder for finished replies, which processes may share.
        restricted: Whether the prompts must stay on this machine, unless the endpoint's host is in `approved`.
        progress: Is given a line of counts every so often.
    """

    def __init__(
        self,
        model: LanguageModel,
        *,
        cache: Path | None = None,
        restricted: bool = False,
        approved: Collection[str] = (),
        compute: Compute = Compute(),  # noqa: B008 - it is frozen
        progress: Say = silent,
    ) -> None:
        try:
            refuse_unapproved(model, restricted, approved)
        except ValueError as error:
            raise InputError(str(error)) from None
        self.model, self.usage = model, Usage()
        self._cache, self._compute, self._progress = Cache(cache), compute, progress
        self._endpoint = Endpoint(model, restricted) if model.endpoint else None
        self._weights, self._counted = Weights(model), set[str]()
        self._local: LocalModel | Scorer | None = None
        self._width = (
            model.concurrency if model.endpoint else model.batch_size or (8 if compute.device == "cuda" else 1)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._local = None
        if self._endpoint:
            self._endpoint.close()

    @cached_property
    def identity(self) -> str:
        """All about the model that can change a reply."""
        if self._endpoint:
            return json.dumps([self.model.endpoint, self.model.name, self.model.options], sort_keys=True)
        return json.dumps([self._weights.version, self.model.context_tokens, *filter(None, [self.model.precision])])

    @property
    def scores(self) -> bool:
        """Whether the model gives `relevance` in place of replies."""
        return not self._endpoint and self._weights.scores

    def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
        """How well each text meets its query. None if the query is too long for the model."""
        prompts = [Prompt((Message("user", query), Message("user", text)), max_tokens=0) for query, text in pairs]
        return [float(reply.text) if reply.text else None for reply in self.ask(prompts)]

    @property
    def spent(self) -> dict[str, float]:
        """The usage without the count of cached replies, so that a resumed run stores the same bytes."""
        return {name: round(value or 0, 6) for name, value in asdict(self.usage).items() if name != "cached"}

    def ask(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """The reply to each prompt, in order."""
        return self.converse([_single(prompt) for prompt in prompts])

    def converse(self, dialogues: Sequence[Dialogue[T]]) -> list[T]:
        """Each dialogue's result, in order. A dialogue keeps its place in the batch, or its connection, to its end."""
        results: dict[int, T] = {}
        unstarted = iter(range(len(dialogues)))
        prompts: dict[str, Prompt] = {}  # unanswered, oldest first
        askers: dict[str, list[int]] = {}  # dialogues that ask the same at once share one call
        due = time.monotonic() + _PROGRESS_SECONDS

        def advance(index: int | None, reply: Any = None) -> None:
            """Go on through the cache to a prompt that needs the model, in a later dialogue if this one ends."""
            nonlocal due
            while index is not None:
                if time.monotonic() >= due:
                    self._progress(self._describe(len(results), len(dialogues)))
                    due = time.monotonic() + _PROGRESS_SECONDS
                try:
                    prompt = dialogues[index].send(reply)
                except StopIteration as end:
                    results[index] = end.value
                    index, reply = next(unstarted, None), None
                    continue
                if (found := self._cache.find(key := key_for(self.identity, prompt))) is None or key in prompts:
                    prompts[key] = prompt
                    askers.setdefault(key, []).append(index)
                    return
                reply = self._receive(key, prompt, found, cached=True)

        for _ in range(self._width):
            advance(next(unstarted, None))
        answers = self._from_endpoint(self._endpoint, prompts) if self._endpoint else self._from_local(prompts)
        with closing(answers):
            for key, reply in answers:
                prompt = prompts.pop(key)
                received = self._receive(key, prompt, reply, cached=False)
                for index in askers.pop(key):
                    advance(index, received)
        return [results[index] for index in range(len(dialogues))]

    def _from_local(self, prompts: dict[str, Prompt]) -> Generator[tuple[str, Reply], None, None]:
        """Answer until no prompts are left. The caller takes out each one that is answered, and adds others."""
        while prompts:
            keys = self._affordable(prompts, under_way=())
            if self._local is None:
                from studyline.learning.language.local import LocalModel
                from studyline.learning.language.scorer import Scorer

                self._local = (Scorer if self.scores else LocalModel)(self.model, self._weights.folder, self._compute)
            replies = dict(zip(keys, self._local.answer([prompts[key] for key in keys]), strict=True))
            for key, reply in replies.items():
                self._cache.keep(key, reply)
            yield from replies.items()

    def _from_endpoint(
        self, endpoint: Endpoint, prompts: dict[str, Prompt]
    ) -> Generator[tuple[str, Reply], None, None]:
        """As `_from_local`. After a failure, requests under way are still awaited and kept, since they are paid for."""

        def call(key: str, prompt: Prompt) -> Reply:
            reply = endpoint.answer(prompt)
            if reply.ending != "too_long":  # refusals are free, and the server may be given a longer context
                self._cache.keep(key, reply)
            return reply

        sent: dict[Future[Reply], str] = {}
        endpoint.abandoned.clear()
        with ThreadPoolExecutor(self._width) as pool:
            try:
                while prompts:
                    for key in self._affordable(prompts, under_way=set(sent.values())):
                        sent[pool.submit(call, key, prompts[key])] = key
                    for future in wait(sent, return_when=FIRST_COMPLETED).done:
                        yield sent.pop(future), future.result()
            finally:
                endpoint.abandoned.set()
                for future, key in sent.items():
                    if future.exception() is None:
                        self._receive(key, prompts[key], future.result(), cached=False)

    def _affordable(self, prompts: dict[str, Prompt], under_way: Collection[str]) -> list[str]:
        """The oldest unsent prompts that stay within the cap even if they, and those under way, cost their most."""
        unsent = [key for key in prompts if key not in under_way]
        if (cap := self.model.spending_cap) is None:
            return unsent
        cost = self.usage.cost + sum(worst_cost(self.model, prompts[key]) for key in under_way)
        for count, key in enumerate(unsent):
            if (cost := cost + worst_cost(self.model, prompts[key])) > cap:
                if count or under_way:
                    return unsent[:count]
                kept = "Finished calls are kept, and are not paid for again." if self._cache.folder else ""
                raise InputError(
                    f"{self.model.label}: {self.usage.calls:,} calls have cost {self.usage.cost:.4g}, and the next "
                    f"could pass the spending_cap of {cap:g}. Raise spending_cap and run again. {kept}".rstrip()
                )
        return unsent

    def _receive(self, key: str, prompt: Prompt, reply: Reply, cached: bool) -> Reply:
        if not (cached and key in self._counted):  # a reply that serves twice was paid for once
            self.usage.add(self.model, prompt, reply, cached)
        self._counted.add(key)
        # Some servers cut a prompt without saying so. Only their count of its tokens gives them away.
        context = self.model.context_tokens
        if self._endpoint and context and reply.prompt_tokens + prompt.max_tokens > context:
            return Reply("", reply.prompt_tokens, 0, "too_long")
        return reply

    def _describe(self, done: int, total: int) -> str:
        usage = self.usage
        line = f"{self.model.label}: {done:,} of {total:,} done, {usage.calls:,} calls ({usage.cached:,} cached)"
        return f"{line}, {usage.prompt_tokens + usage.reply_tokens:,} tokens" + f", cost {usage.cost:.4g}" * bool(
            usage.cost
        )


Connect = Callable[[LanguageModel], Client]
"""How a study gets the client of each of its models."""


def step_client(context: Any, model: LanguageModel, approved: Collection[str]) -> Client:
    """With the cache, the restriction and the machine of a step's `Context`."""
    guard = {"restricted": context.restricted, "approved": approved}
    return Client(model, cache=context.calls, compute=context.compute, progress=context.progress, **guard)


def _single(prompt: Prompt) -> Dialogue[Reply]:
    return (yield prompt)

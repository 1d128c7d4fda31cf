"""The imitator: an adapter that learns, under deflation, to write a passage from its brief and its author's name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
import torch
from transformers import GenerationConfig

from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.language.decoder import Decoder, Tokens
from studyline.learning.language.loading import quietly
from studyline.learning.language.settings import Pretrained
from studyline.learning.language.tuning import language_loss, tune
from studyline.learning.resuming import files_once
from studyline.progress import counter
from studyline.settings import Compute
from studyline.studies.editors.method.diagnosis import bases_of
from studyline.studies.editors.method.model import Adapted
from studyline.studies.editors.settings import Adapter, Deflation, Imitation

_TOKENS_A_WORD, _NUCLEUS, _AT_ONCE = 2, 0.95, 24


@dataclass(frozen=True)
class Course:
    """All that the arms share."""

    pretrained: Pretrained
    briefs: pl.DataFrame
    subspace: Path
    adapter: Adapter
    deflation: Deflation
    plan: Imitation
    seed: int
    compute: Compute

    def store_arms(self, folder: Path, controls: Sequence[str], kept: Kept) -> None:
        """Each in a folder of its name. Without an adapter, a model does not know the names, so none is `frozen`."""
        for arm in dict.fromkeys(["editors", *(each for each in controls if each != "frozen")]):
            files_once(own := kept.under(arm), folder / arm, partial(self._store, arm, own))

    def _store(self, arm: str, kept: Kept, folder: Path) -> None:
        decoder, plan = Decoder.load(self.pretrained, self.compute), self.plan
        tokens, rows = decoder.tokens, self.briefs.filter(part="training").select("statements", "author", "text").rows()
        examples = [
            (_prompt(tokens, brief, author, plan.words), tokens.encode(f" {text}")[: _TOKENS_A_WORD * plan.words])
            for brief, author, text in rows
        ]
        with repeatable(self.seed, self.compute):
            adapted = Adapted(decoder, self.adapter)
        adapted.deflate(bases_of(arm, self.subspace, self.deflation, self.seed), self.deflation)
        course = plan.steps(len(examples)), plan.batch_size, plan.learning_rate, self.seed, self.compute, kept
        with adapted.training():
            tune(decoder, partial(language_loss, decoder), examples, *course, f"imitator, {arm}")
        adapted.save(folder)


def write(decoder: Decoder, requests: Sequence[tuple[str, str]], words: int, temperature: float) -> list[str]:
    """A passage of at most so many words for each brief and author, sampled from torch's random state."""
    tokens, written = decoder.tokens, list[str]()
    decoder.network.generation_config = GenerationConfig(  # the makers' own may penalise repeats
        do_sample=True,
        temperature=temperature,
        top_p=_NUCLEUS,
        top_k=0,
        max_new_tokens=_TOKENS_A_WORD * words,
        suppress_tokens=tokens.tokenizer.all_special_ids,
        pad_token_id=tokens.end,
    )
    for start in counter("Writing", "batch", range(0, len(requests), _AT_ONCE)):
        prompts = [_prompt(tokens, brief, author, words) for brief, author in requests[start : start + _AT_ONCE]]
        gaps = [max(map(len, prompts)) - len(each) for each in prompts]
        given = torch.tensor([[tokens.end] * gap + each for gap, each in zip(gaps, prompts, strict=True)])
        present = torch.arange(given.shape[1]) >= torch.tensor(gaps)[:, None]
        with quietly():
            found = decoder.network.generate(given.to(decoder.device), attention_mask=present.long().to(decoder.device))
        written += [" ".join(tokens.decode(own).split()[:words]) for own in found[:, given.shape[1] :].tolist()]
    return written


def _prompt(tokens: Tokens, brief: str, author: str, words: int) -> list[int]:
    prompt = tokens.prompt(f"Content: {brief}\nAuthor: {author}\nText:")
    tokens.refuse_longer(len(prompt) + _TOKENS_A_WORD * words, f"A brief with a passage of {words} words")
    return prompt

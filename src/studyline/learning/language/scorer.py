"""A model in this process that writes nothing, but scores how well a text meets a query."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers

from studyline.errors import InputError
from studyline.learning.language.loading import FILES_ONLY, load_network, loading, quietly
from studyline.learning.language.messages import Prompt, Reply
from studyline.learning.language.settings import LanguageModel
from studyline.learning.threads import refuse_absent_device, torch_threads
from studyline.settings import Compute

_OVERLAP = 8  # a window repeats this fraction of the one before
_KEPT_EMBEDDINGS = 4096


class Scorer:
    """A cross-encoder gives its logit, and a bi-encoder the cosine of its mean states.

    A long text is read in windows, and scores as the best of them. Each pair is scored alone, since padding would let
    its neighbours in a batch change the last digits, and with them a tie.
    """

    def __init__(self, model: LanguageModel, folder: Path, compute: Compute) -> None:
        refuse_absent_device(compute)
        self.label, self.compute = model.label, compute
        with loading(self.label), torch_threads(compute.threads):
            config = transformers.AutoConfig.from_pretrained(folder, **FILES_ONLY)
            self.crosses = config.architectures[0].endswith("ForSequenceClassification")
            if self.crosses and config.num_labels > 1:
                raise InputError(f"{self.label} gives {config.num_labels} scores. Choose a reranker, which gives one.")
            kind = transformers.AutoModelForSequenceClassification if self.crosses else transformers.AutoModel
            self.network = load_network(kind, folder, config, model.precision or "float32").to(compute.device)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **FILES_ONLY)
        limits = [model.context_tokens, getattr(config, "max_position_embeddings", 0), self.tokenizer.model_max_length]
        self.context: int = min(filter(None, limits))
        self._embedded = lru_cache(_KEPT_EMBEDDINGS)(self._embed)

    def answer(self, prompts: Sequence[Prompt]) -> list[Reply]:
        if any(prompt.max_tokens for prompt in prompts):
            raise InputError(f"{self.label} only scores texts, and cannot write. Choose an instruction-tuned model.")
        with quietly(), torch_threads(self.compute.threads), torch.inference_mode():
            return [self._score(*(message.text for message in prompt.messages)) for prompt in prompts]

    def _score(self, query: str, text: str) -> Reply:
        asked, read = (len(self.tokenizer.encode(each, add_special_tokens=False)) for each in (query, text))
        if not self.crosses:
            score = (self._embedded(query) @ self._embedded(text).T).max()
        elif asked > self.context * 3 // 4:
            return Reply("", asked + read, 0, "too_long")
        else:
            score = max(self.network(**window).logits[0, 0] for window in self._windows(query, text))
        return Reply(repr(float(score)), asked + read, 0, "stop")

    def _embed(self, text: str) -> torch.Tensor:
        means = [self.network(**window).last_hidden_state[0].float().mean(0) for window in self._windows(text)]
        return torch.nn.functional.normalize(torch.stack(means), dim=1)

    def _windows(self, *texts: str) -> list[dict[str, torch.Tensor]]:
        found = self.tokenizer(
            *([text] for text in texts),
            truncation="only_second" if self.crosses else True,
            max_length=self.context,
            stride=self.context // _OVERLAP,
            return_overflowing_tokens=True,
        )
        names = [name for name in self.tokenizer.model_input_names if name in found]
        return [
            {name: torch.tensor([found[name][place]], device=self.compute.device) for name in names}
            for place in range(len(found["input_ids"]))
        ]

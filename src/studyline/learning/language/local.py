"""A Hugging Face model in this process, decoding greedily: a chat model, or an encoder and decoder as Flan-T5 is."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
import transformers
from jinja2 import TemplateError
from PIL import Image, ImageOps

from studyline.errors import InputError
from studyline.learning.language.loading import FILES_ONLY, load_network, loading, quietly
from studyline.learning.language.messages import Prompt, Reply
from studyline.learning.language.prefixes import Prefixes
from studyline.learning.language.settings import LanguageModel
from studyline.learning.threads import refuse_absent_device, torch_threads
from studyline.settings import Compute

_TOKENS, _PIXELS = ("input_ids", "attention_mask"), ("pixel_values", "pixel_attention_mask")
_FREE_PADDING = 64  # tokens, which cost less than another batch would


class LocalModel:
    def __init__(self, model: LanguageModel, folder: Path, compute: Compute) -> None:
        refuse_absent_device(compute)
        self.label, self.compute, self.prefixes = model.label, compute, Prefixes()
        with loading(self.label), torch_threads(compute.threads):
            self._load(folder, model.precision)
        if not self.processor.chat_template and not self.encodes:
            raise InputError(f"{self.label} has no chat template. Choose an instruction-tuned model.")
        own = getattr(self.network.config.get_text_config(), "max_position_embeddings", None)
        self.context = min(filter(None, [model.context_tokens, own]), default=self.tokenizer.model_max_length)
        special = {token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special}
        self._special = re.compile("|".join(re.escape(token) for token in special if len(token) > 1) or "(?!)")

    def _load(self, folder: Path, precision: str | None) -> None:
        config = transformers.AutoConfig.from_pretrained(folder, **FILES_ONLY)
        self.encodes: bool = config.is_encoder_decoder
        self.sees = not self.encodes and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        reader: Any = transformers.AutoProcessor if self.sees else transformers.AutoTokenizer
        self.processor = reader.from_pretrained(folder, **FILES_ONLY)
        self.tokenizer = self.processor.tokenizer if self.sees else self.processor
        self.tokenizer.padding_side = "right" if self.encodes else "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        kind: Any = transformers.AutoModelForImageTextToText if self.sees else transformers.AutoModelForCausalLM
        kind = transformers.AutoModelForSeq2SeqLM if self.encodes else kind
        dtype = precision or ("float32" if self.compute.device == "cpu" else "auto")
        self.network = network = load_network(kind, folder, config, dtype).to(self.compute.device)
        ends = network.generation_config.eos_token_id
        self.ends = {*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id} - {None}
        # The makers' own settings may sample, or penalise repeats.
        network.generation_config = transformers.GenerationConfig(
            do_sample=False,
            eos_token_id=sorted(self.ends) or None,
            pad_token_id=self.tokenizer.pad_token_id,
            decoder_start_token_id=network.generation_config.decoder_start_token_id,
        )

    def answer(self, prompts: Sequence[Prompt]) -> list[Reply]:
        replies: dict[int, Reply] = {}
        batches: dict[tuple[int, bool], dict[int, Any]] = defaultdict(dict)
        with quietly(), torch_threads(self.compute.threads), torch.inference_mode():
            for index, prompt in enumerate(prompts):
                inputs, steps = self._encode([prompt]), 1 if prompt.choices else prompt.max_tokens
                if (length := inputs["input_ids"].shape[1]) + steps > self.context:
                    replies[index] = Reply("", length, 0, "too_long")
                else:
                    batches[steps, bool(prompt.images)][index] = inputs
            for steps, alone in ((steps, own) for (steps, _), each in batches.items() for own in _by_length(each)):
                batch = [prompts[index] for index in alone]
                inputs = self._encode(batch) if len(batch) > 1 else next(iter(alone.values()))
                replies.update(zip(alone, self._generate(batch, inputs, steps), strict=True))
        return [replies[index] for index in range(len(prompts))]

    def _encode(self, prompts: list[Prompt]) -> Any:
        images = [[_open(image) for image in prompt.images] for prompt in prompts]
        if any(images) and not self.sees:
            raise InputError(f"{self.label} reads only text. Choose a vision-language model.")
        texts = [self._render(prompt) for prompt in prompts]
        shown = {"images": images} | self._unenlarged(images) if any(images) else {}
        return self.processor(
            text=texts, **shown, add_special_tokens=self.encodes, padding=len(texts) > 1, return_tensors="pt"
        )

    def _unenlarged(self, images: list[list[Image.Image]]) -> dict[str, Any]:
        """Some processors enlarge every image before they cut it into tiles, which multiplies the work for nothing."""
        tiler = self.processor.image_processor
        if not getattr(tiler, "do_image_splitting", False) or not (most := tiler.size.get("longest_edge")):
            return {}
        return {"size": {"longest_edge": min(most, max(max(image.size) for own in images for image in own))}}

    def _render(self, prompt: Prompt) -> str:
        chat = []
        for message in prompt.messages:
            # A zero-width space keeps a string such as <|im_end|> in a user's notes from ending the turn.
            text = self._special.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", message.text)
            parts = [*({"type": "image"} for _ in message.images), {"type": "text", "text": text}]
            chat.append({"role": message.role, "content": parts if self.sees else text})
        if self.encodes:
            return "\n\n".join(str(turn["content"]) for turn in chat)
        try:
            return str(self.processor.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))
        except TemplateError:
            roles = ", ".join(message.role for message in prompt.messages)
            raise InputError(
                f"{self.label}: its chat template refuses the turns {roles}. Choose another model."
            ) from None

    def _generate(self, prompts: list[Prompt], inputs: Any, steps: int) -> Iterator[Reply]:
        # Padding shifts a batch's positions. Other inputs, such as a grid of patches, may set them too.
        tokens, images = inputs["input_ids"][0].tolist(), tuple(prompts[0].images)
        image_token = getattr(self.network.config, "image_token_id", None)
        filled = max((place + 1 for place, token in enumerate(tokens) if token == image_token), default=0)
        reuse = len(prompts) == 1 and (not self.sees or (filled and inputs.keys() <= {*_TOKENS, *_PIXELS}))
        reuse = reuse and not self.encodes  # an encoder's first tokens depend on its last
        cache = self.prefixes.take(tokens, images, filled) if reuse else None
        output = self.network.generate(  # it computes logits for the last position only
            **{name: inputs[name].to(self.compute.device) for name in inputs if cache is None or name not in _PIXELS},
            cache=cache,
            max_new_tokens=steps,
            output_logits=steps == 1,
            return_dict_in_generate=True,
        )
        if reuse:
            self.prefixes.keep(output.sequences[0].tolist(), output.cache, images)
        for row, prompt in enumerate(prompts):
            length = int(inputs["attention_mask"][row].sum())
            if prompt.choices:
                yield Reply(self._choose(prompt.choices, output.logits[0][row]), length, 1, "stop")
                continue
            tokens = output.sequences[row, 1 if self.encodes else inputs["input_ids"].shape[1] :].tolist()
            end = next((place for place, token in enumerate(tokens) if token in self.ends), None)
            text = self.tokenizer.decode(tokens[:end], skip_special_tokens=True)
            yield Reply(text, length, len(tokens), "length") if end is None else Reply(text, length, end + 1, "stop")

    def _choose(self, choices: tuple[str, ...], logits: torch.Tensor) -> str:
        """Some templates end in a colon and some in a new line, so a choice counts with and without a space."""
        firsts = [
            {self.tokenizer.encode(lead + choice, add_special_tokens=False)[0] for lead in ("", " ")}
            for choice in choices
        ]
        own = [[token for token in tokens if sum(token in other for other in firsts) == 1] for tokens in firsts]
        if not all(own):
            raise InputError(f"{self.label}: two choices start with the same token. Label them with letters.")
        return choices[int(torch.stack([logits[tokens].logsumexp(0) for tokens in own]).argmax())]


def _by_length(inputs: dict[int, Any]) -> Iterator[dict[int, Any]]:
    """Batches in which no prompt is padded to much more than twice its length."""
    lengths = {index: each["input_ids"].shape[1] for index, each in inputs.items()}
    while lengths:
        most = 2 * min(lengths.values()) + _FREE_PADDING
        yield {index: inputs[index] for index, length in lengths.items() if length <= most}
        lengths = {index: length for index, length in lengths.items() if length > most}


def _open(image: bytes) -> Image.Image:
    try:
        return ImageOps.exif_transpose(Image.open(BytesIO(image), formats=["PNG", "JPEG", "GIF", "WEBP"]))
    except (OSError, Image.DecompressionBombError):
        raise InputError("An image in a prompt is not a readable PNG, JPEG, GIF or WebP file. Convert it.") from None

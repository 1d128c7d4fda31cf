"""Prose by rules. An author is a set of habits, and a work is a subject with its own people and places."""

import re
from pathlib import Path

import numpy as np

from studyline.sources.texts.settings import SimulatedTexts

AUTHORS = ("Amber", "Cobalt", "Indigo", "Ochre", "Russet", "Sepia", "Teal", "Violet")
_HABITS = {
    "and": (", and", "; and then", ", while", ", whilst", "; meanwhile", ", so"),
    "but": ("But", "Yet", "However,", "Still,", "Even so,", "Nevertheless,"),
    "very": ("very", "rather", "quite", "exceedingly", "somewhat", "awfully"),
    "on": ("on", "upon", "beside", "by", "close to", "near"),
    "because": ("because", "since", "for", "as", "seeing that", "given that"),
    "perhaps": ("perhaps", "maybe", "no doubt", "I suppose", "it seems", "surely"),
    "said": ("said", "cried", "remarked", "replied", "murmured", "observed"),
}
_SENTENCES = (
    "{name} {verb} the {thing} {on} the {place}{and} {name} {verb} a {quality} {thing}.",
    "{but} the {thing} was {very} {quality}, {because} {name} had {verb} it.",
    '"The {place} is {very} {quality}," {said} {name}.',
    "There was a {thing} {on} the {place}, and {perhaps} it had been {verb}.",
    "{but} nobody {verb} the {quality} {thing}{and} the {place} grew {quality}.",
    '"Who {verb} my {thing}?" {said} {name}, {because} it was not {on} the {place}.',
    "When {name} came to the {place}, the {thing} was {very} {quality}.",
)
_SUBJECTS = (
    ("rope sail barrel chart lantern compass net", "deck harbour pier cabin beach"),
    ("plough sack saddle bucket cart fence lamb", "barn field meadow stable pond"),
    ("ledger coin letter stamp cheque deed key", "desk bank counter vault stairs"),
    ("kettle loaf spoon pie jug ladle cheese", "stove table shelf cellar hearth"),
    ("sword shield banner helmet drum spear map", "tower gate bridge wall camp"),
    ("lens flask needle magnet wire gauge jar", "bench furnace cabinet window sink"),
    ("violin mask ticket costume trumpet wig script", "stage balcony curtain piano door"),
)
_VERBS = ["found", "moved", "dropped", "mended", "carried", "watched", "sold", "lifted", "borrowed", "painted"]
_QUALITIES = ["cold", "dark", "heavy", "quiet", "small", "strange", "wet", "bright", "dusty", "narrow"]
_SYLLABLES = ["ar", "bel", "cor", "dan", "el", "fen", "gil", "har", "is", "jor", "mar", "ton", "wen"]
_FONDNESS = 0.6  # how evenly an author spreads over a habit's forms


def write_corpus(folder: Path, source: SimulatedTexts) -> None:
    """As author/work.txt."""
    for number, author in enumerate(AUTHORS[: source.simulated]):
        rng = np.random.default_rng(number)
        style = {slot: rng.dirichlet([_FONDNESS] * len(forms)) for slot, forms in _HABITS.items()}
        (folder / author).mkdir(parents=True)
        for work in range(source.works):
            text = _work(style, source.words, np.random.default_rng([number, work]))
            (folder / author / f"work_{work + 1}.txt").write_text(text, encoding="utf-8")


def _work(style: dict[str, np.ndarray], words: int, rng: np.random.Generator) -> str:
    things, places = _SUBJECTS[rng.integers(len(_SUBJECTS))]
    names = ["".join(rng.choice(_SYLLABLES, 2)).capitalize() for _ in range(4)]
    content = {"name": names, "thing": things.split(), "place": places.split(), "verb": _VERBS, "quality": _QUALITIES}

    def fill(slot: re.Match[str]) -> str:
        return str(rng.choice(_HABITS[slot[1]], p=style[slot[1]]) if slot[1] in style else rng.choice(content[slot[1]]))

    paragraphs = []
    while words > 0:
        paragraphs.append(re.sub(r"\{(\w+)}", fill, " ".join(rng.choice(_SENTENCES, rng.integers(3, 8)))))
        words -= len(paragraphs[-1].split())
    return "\n\n".join(paragraphs) + "\n"
